import { settings } from "@taskherd/contract/settings";
import { expect, test } from "vitest";
import { transcribe } from "../src/speech.ts";
import { answering, serve } from "./server.ts";

const audio = Buffer.from([0, 255, 13, 10]);
const run = (stt, providers = [], rest = {}) =>
  transcribe({
    stt: settings.parse({ stt: { enabled: true, ...stt } }).stt,
    providers,
    audio,
    filename: "note.ogg",
    mimeType: "audio/ogg",
    ...rest,
  });
const formIn = async ({ raw, headers }) => Object.fromEntries(await new Response(raw, { headers }).formData());

test("whisper-url gets the file as a form", async () => {
  const { url, requests } = await serve(answering(" Hallo \n"));
  expect(await run({ whisperUrl: `${url}/inference` }, [], { language: "de" })).toBe("Hallo");
  const { file, ...fields } = await formIn(requests[0]);
  expect([requests[0].url, fields]).toEqual(["/inference", { response_format: "text", language: "de" }]);
  expect([file.name, file.type, Buffer.from(await file.arrayBuffer())]).toEqual(["note.ogg", "audio/ogg", audio]);
});

test("openai gets the model and the provider's key too", async () => {
  const { provider, requests } = await serve(answering("Hello\n"), { api_key: "key" });
  expect(await run({ provider: "openai", providerId: "mock" }, [provider])).toBe("Hello");
  expect(requests[0]).toMatchObject({ url: "/v1/audio/transcriptions", headers: { authorization: "Bearer key" } });
  expect(await formIn(requests[0])).toEqual({ file: expect.anything(), response_format: "text", model: "whisper-1" });
});

test("ollama gets the audio in a chat message", async () => {
  const { provider, requests } = await serve(answering({ message: { content: " Hello " } }));
  expect(await run({ provider: "ollama", providerId: "mock" }, [provider])).toBe("Hello");
  expect(requests[0]).toMatchObject({
    url: "/api/chat",
    body: { model: "whisper", stream: false, messages: [{ role: "user", images: [audio.toString("base64")] }] },
  });
  await run({ provider: "ollama", providerId: "mock:gemma:4b" }, [provider]);
  expect(requests[1].body.model).toBe("gemma:4b");
});

test("each failure names its cause, and never the key", async () => {
  const api_key = "sk-secret-0123";
  const { provider } = await serve(answering({ error: { message: `Bad key ${api_key}` } }, 401), { api_key });
  await expect(run({ enabled: false })).rejects.toThrow("stt.enabled");
  await expect(run({})).rejects.toThrow("stt.whisperUrl");
  await expect(run({ provider: "openai" }, [provider])).rejects.toThrow("stt.providerId");
  await expect(run({ provider: "openai", providerId: "mock" }, [provider])).rejects.toThrow("401: Bad key [API key]");
});

test("an abort ends the request", async () => {
  const stop = new AbortController();
  const { url, requests } = await serve(() => stop.abort(new Error("Cancelled")));
  await expect(run({ whisperUrl: url }, [], { signal: stop.signal })).rejects.toThrow(/^Cancelled$/);
  await requests[0].closed;
});
