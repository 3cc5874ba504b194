import { existsSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chatStream, serve } from "./server.ts";

/** Each piece goes out as its own HTTP chunk, so the client meets exactly these boundaries. */
async function checkAnySplit(bytes, status, protocol, check) {
  let cuts = [];
  const { call } = await serve(
    (response) => {
      response.writeHead(status);
      [0, ...cuts].forEach((start, at) => {
        response.write(bytes.subarray(start, cuts[at]));
      });
      response.end();
    },
    { protocol },
  );
  const whole = await call();
  check(whole);
  const insideCharacters = [...bytes.keys()].filter((at) => bytes[at] >> 6 === 2);
  const everyByte = [...bytes.keys()].slice(1, 1500);
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(fc.integer({ min: 1, max: bytes.length - 1 }), { maxLength: 60 }), async (at) => {
      cuts = at.toSorted((a, b) => a - b);
      expect(await call()).toEqual(whole);
    }),
    { seed: 1, numRuns: 15, examples: [[insideCharacters], [everyByte]] },
  );
}

test.each([
  ["LF", (text) => text],
  ["CRLF and a byte order mark", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["no final line ending", (text) => text.trimEnd()],
])("a stream with %s reads the same however it is split", async (_, vary) => {
  const bytes = Buffer.from(vary(chatStream([{ content: "Grüße, " }, { content: "世界 🐑" }])));
  await checkAnySplit(bytes, 200, "openai-chat", (reply) => expect(reply.text).toBe("Grüße, 世界 🐑"));
});

// Recordings of real providers, which are checked where a copy lies beside the repository.
const folder = new URL("../../../../shared/wire/", import.meta.url);
const recordings = existsSync(folder) ? JSON.parse(readFileSync(new URL("index.json", folder), "utf8")) : [];

for (const { file, protocol, status, expect: expected } of recordings) {
  test(`the recording ${file} reads the same however it is split`, () =>
    checkAnySplit(readFileSync(new URL(file, folder)), status, protocol, (reply) => {
      if (expected.error) {
        const kind = /429/.test(file)
          ? "rate_limit"
          : /context/.test(file)
            ? "overflow"
            : /groq/.test(file)
              ? "transient"
              : "fatal";
        expect(reply.kind).toBe(kind);
        return;
      }
      expect(reply.text).toBe(expected.text);
      expect(reply.calls.map(({ id, carry, ...call }) => call)).toEqual(expected.tool_calls);
    }));
}
