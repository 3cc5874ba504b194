import { brotliCompressSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { isPublicAddress } from "../src/net/addresses.ts";
import { GuardedHttp } from "../src/net/http.ts";
import { serve } from "./loopback.ts";

vi.mock("node:dns", () => ({ lookup: (_host, _options, done) => done(null, [{ address: "127.0.0.1", family: 4 }]) }));

const ok = (_request, response) => response.end("ok");
const redirectTo =
  (location, status = 302) =>
  (_request, response) =>
    response.writeHead(status, { location }).end();
const allowing = (...servers) => new GuardedHttp(servers.map((server) => server.host).join(" , "));

describe("addresses", () => {
  test.each(
    `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.0.0.8 192.168.1.1 198.18.0.1 224.0.0.1
     240.0.0.1 255.255.255.255 :: ::1 ::a00:1 fc00::1 fe80::1 fec0::1 ff02::1 2001:db8::1 2001::1 2002:a00:1::`.split(
      /\s+/,
    ),
  )("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

  test.each(["8.8.8.8", "172.32.0.1", "2606:4700::1111"])("%s is public", (address) => {
    expect(isPublicAddress(address)).toBe(true);
  });

  test("an IPv4 address is judged the same inside IPv6", () => {
    const same = fc.property(fc.ipV4(), fc.constantFrom("::ffff:", "64:ff9b::"), (address, prefix) => {
      expect(isPublicAddress(prefix + address)).toBe(isPublicAddress(address));
    });
    fc.assert(same, { seed: 1, numRuns: 500 });
  });

  test.each(["127.1", "2130706433", "0x7f.0.0.1", "[::ffff:7f00:1]", "LOCALHOST.", "app.localhost", "a@10.0.0.1"])(
    "the spelling %s is refused without DNS",
    (host) => expect(new GuardedHttp("").refusal(`http://${host}/`)).toMatch(/not a public address/),
  );

  test("the allow-list matches hosts and ports", () => {
    const http = new GuardedHttp(" 10.0.0.1:80, FD00::1 ,[fd00::2]:8080,");
    const allowed = ["http://10.0.0.1", "https://[fd00:0::1]:9", "http://[fd00::2]:8080", "https://example.com"];
    expect(allowed.filter((url) => http.refusal(url))).toEqual([]);
    expect(["https://10.0.0.1", "http://[fd00::2]", "file:///x", "nope"].filter((url) => !http.refusal(url))).toEqual(
      [],
    );
  });

  test.each(["http://wiki", "10.0.0.0/8", "*.internal", "wiki:99999"])(
    "the allow-list entry %s is an error",
    (entry) => {
      expect(() => new GuardedHttp(entry)).toThrow(entry);
    },
  );
});

describe("requests", () => {
  test("a private server is never connected to, by address, by name or by redirect", async () => {
    const inner = await serve(ok);
    const outer = await serve(redirectTo(inner.url));
    for (const url of [
      inner.url,
      `http://innocent.test:${inner.port}`,
      `https://innocent.test:${inner.port}`,
      outer.url,
    ]) {
      await expect(allowing(outer).request(url, { followRedirects: true })).rejects.toMatchObject({ kind: "refused" });
    }
    expect(inner.connections).toBe(0);
  });

  test("a name is reached when it or its address is listed", async () => {
    const server = await serve(ok);
    for (const http of [new GuardedHttp("Wiki.test"), allowing(server)]) {
      expect((await http.request(`http://wiki.test:${server.port}`)).body.toString()).toBe("ok");
    }
  });

  test("redirects are followed only on request, and five times at most", async () => {
    const server = await serve(redirectTo("/again"));
    expect((await allowing(server).request(server.url)).status).toBe(302);
    await expect(allowing(server).request(server.url, { followRedirects: true })).rejects.toMatchObject({
      kind: "redirects",
    });
    expect(server.requests).toHaveLength(1 + 6);
  });

  test.each([
    [302, "GET", ""],
    [307, "POST", "data"],
  ])("a %i to another origin drops credentials", async (status, method, body) => {
    const second = await serve(ok);
    const first = await serve(redirectTo(second.url, status));
    const headers = { Authorization: "secret", "X-Api-Key": "secret", Accept: "text/plain" };
    await allowing(first, second).request(first.url, { method: "post", body: "data", headers, followRedirects: true });
    expect(first.requests[0].headers.authorization).toBe("secret");
    expect(second.requests).toMatchObject([{ method, body, headers: { accept: "text/plain" } }]);
    expect(JSON.stringify(second.requests)).not.toContain("secret");
  });

  test.each([
    ["gzip", gzipSync],
    ["br", (bytes) => brotliCompressSync(bytes, { params: { 1: 1 } })],
  ])("a %s bomb is cut after decompression", async (encoding, compress) => {
    const bomb = compress(Buffer.alloc(32 * 2 ** 20, "a"));
    const server = await serve((_request, response) =>
      response.writeHead(200, { "content-encoding": encoding }).end(bomb),
    );
    const { body, truncated } = await allowing(server).request(server.url);
    expect([body.length, truncated, body.toString("utf8", 0, 2)]).toEqual([5 * 2 ** 20, true, "aa"]);
  });

  test("an empty body that claims compression is empty", async () => {
    const server = await serve((_request, response) => response.writeHead(204, { "content-encoding": "gzip" }).end());
    expect(await allowing(server).request(server.url)).toMatchObject({ status: 204, body: Buffer.alloc(0) });
  });

  test("a slow drip meets the total time limit", async () => {
    const server = await serve((_request, response) => {
      const drip = setInterval(() => response.write("."), 10);
      response.on("close", () => clearInterval(drip));
    });
    await expect(allowing(server).request(server.url, { timeoutMs: 200 })).rejects.toMatchObject({ kind: "timeout" });
  });

  test("a body cut short is an error, and an abort gives its reason", async () => {
    const stop = new AbortController();
    const server = await serve((request, response) => {
      if (request.url === "/abort") return stop.abort(new Error("cancelled"));
      response.writeHead(200, { "content-length": 10 }).write("half", () => response.destroy());
    });
    await expect(allowing(server).request(server.url)).rejects.toMatchObject({ kind: "network" });
    await expect(allowing(server).request(`${server.url}/abort`, { signal: stop.signal })).rejects.toThrow("cancelled");
  });
});
