import { expect, test } from "vitest";
import { call, calls, startApp } from "#harness";
import { SpeechServer } from "./harness/speech.ts";

test("transcribe_audio speaks to all three providers, and cleans up only when asked", async () => {
  const stack = await startApp();
  const speech = await SpeechServer.start(stack, " um, hello hello \n");
  const { id: userId } = await stack.client.me();
  for (const name of ["Memo.MP3", "notes.txt"]) await stack.core.workspaces.write(userId, name, "sound");
  let cleaner = () => ({ text: "Hello." }) as object;
  async function transcribe(stt, ...each) {
    await stack.client.settings.update({ stt });
    stack.model.script = ({ system, turn }) => {
      if (system.startsWith("You tidy")) return cleaner();
      return turn > 0 ? "done" : calls(...each.map((args) => call("transcribe_audio", { path: "Memo.MP3", ...args })));
    };
    const task = await stack.client.tasks.run({ prompt: "Listen" });
    return (await stack.events(task.id))
      .flatMap(({ type, data }) => (type === "tool.finished" ? [data] : []))
      .sort((a, b) => a.key.localeCompare(b.key));
  }
  const raw = { text: "um, hello hello", details: { filename: "Memo.MP3", mimeType: "audio/mpeg", cleanup: false } };
  const refused = (pattern) => ({ is_error: true, text: expect.stringMatching(pattern) });

  expect(await transcribe({}, {})).toMatchObject([{ is_error: true }]);
  expect(stack.model.requests[0].tools).not.toContain("transcribe_audio");
  expect(await transcribe({ enabled: true }, {})).toMatchObject([refused(/stt.whisperUrl/)]);
  const whisper = { whisperUrl: `${speech.url}/inference` };
  const asked = [{ language: "de-DE", cleanup: true }, { path: "notes.txt" }, { path: "gone.wav" }];
  expect(await transcribe(whisper, ...asked)).toMatchObject([raw, refused(/mp3, wav/), refused(/does not exist/)]);

  await stack.client.providers.create({
    id: "ears",
    protocol: "openai-chat",
    base_url: `${speech.url}/v1`,
    api_key: "sk-ears",
  });
  expect(await transcribe({ provider: "openai", providerId: "ears" }, {})).toMatchObject([raw]);
  expect(await transcribe({ provider: "ollama" }, {})).toMatchObject([raw]);
  const form = { file: "Memo.MP3 audio/mpeg sound", response_format: "text" };
  const messages = [{ role: "user", content: expect.any(String), images: [btoa("sound")] }];
  expect(speech.requests).toEqual([
    { path: "/inference", body: { ...form, language: "de" } },
    { path: "/v1/audio/transcriptions", key: "Bearer sk-ears", body: { ...form, model: "whisper-1" } },
    { path: "/api/chat", key: "Bearer sk-ears", body: { model: "whisper", stream: false, messages } },
  ]);

  const cleaned = { text: "Hello.", details: { cleanup: true } };
  const rewrite = { enabled: true, providerId: "openai:small" };
  expect(await transcribe({ rewrite }, {}, { cleanup: true }, { rewrite: true })).toMatchObject([
    raw,
    cleaned,
    cleaned,
  ]);
  cleaner = () => ({ status: 500 });
  expect(await transcribe({}, { cleanup: true })).toMatchObject([raw]);
  speech.status = 503;
  expect(await transcribe({}, {})).toMatchObject([refused(/Speech-to-text failed.*503/)]);
});
