import fc from "fast-check";
import { expect, test } from "vitest";
import { parseLines } from "../src/batch/lines.ts";
import { seconds } from "../src/commands/options.ts";
import { inert, oneLine, toJson } from "../src/terminal/text.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const anyText = fc.string({
  unit: fc.oneof(
    fc.string({ unit: "binary", maxLength: 1 }),
    fc.constantFrom(..."\x1b\x9b\x7f\r\n\t\\\u202e\u{e0041}"),
  ),
});

test("no text gets a control character through, and JSON stays exact", () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(inert(text).replace(/\t|\r?\n/g, "")).not.toMatch(/\p{Cc}/u);
      expect(oneLine(text, 20) + toJson(text)).not.toMatch(/\p{Cc}|\p{Bidi_Control}/u);
      expect([...oneLine(text, 20)].length).toBeLessThanOrEqual(20);
      expect(JSON.parse(toJson({ [text]: text }, 2))).toEqual({ [text]: text });
    }),
    SEEDED,
  );
  expect(inert("Grüße\t🐑\r\nשלום\n")).toBe("Grüße\t🐑\r\nשלום\n");
});

test("JSONL gives the same tasks with any line end", () => {
  const prompts = fc.array(
    anyText.map((text) => `p${text}`),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(prompts, fc.constantFrom("\n", "\r\n", "\r", " \n\n"), (all, end) => {
      const text = all.map((prompt) => JSON.stringify({ prompt })).join(end);
      expect(parseLines("file", text).map(({ task }) => task.prompt)).toEqual(all);
    }),
    SEEDED,
  );
});

test("a time in JSONL may be written as Python writes it", () => {
  const [{ task }] = parseLines("file", '{"prompt": "a", "run_at": "2030-01-31 09:00:00+0530"}');
  expect(task.run_at).toBe("2030-01-31T03:30:00.000Z");
});

test("spans are read as people type them, or refused", () => {
  expect(["90", "90s", "1.5 M", "1h30m", " 2 Days ", "1 hour 5 mins"].map(seconds)).toEqual([
    90, 90, 90, 5400, 172_800, 3900,
  ]);
  for (const text of ["", "5ms", "1 month", "1,5h", "1 30m", "-5m", "1h30"])
    expect(() => seconds(text), text).toThrow("Expected a span");
});
