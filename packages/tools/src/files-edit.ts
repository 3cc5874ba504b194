import { invalid } from "@taskherd/core/errors";

export interface Edit {
  oldText: string;
  newText: string;
}

const MAX_COUNTED = 1000;

/** Overlapping matches count too: "aa" is ambiguous in "aaa". */
function matchesOf(content: string, text: string): number[] {
  const starts: number[] = [];
  for (let at = content.indexOf(text); at >= 0 && starts.length < MAX_COUNTED; at = content.indexOf(text, at + 1)) {
    starts.push(at);
  }
  return starts;
}

/** Looks every edit up in the original content, and applies all of them or throws. */
export function applyEdits(content: string, edits: Edit[]): string {
  // Models write LF whatever the file has.
  const crlf = content.includes("\r\n") && !/(?<!\r)\n/.test(content);
  const asInFile = (text: string): string => (crlf ? text.replace(/\r?\n/g, "\r\n") : text);

  const spans = edits.map((edit, index) => {
    const oldText = asInFile(edit.oldText);
    if (oldText === "") throw invalid(`edits[${index}].oldText is empty.`);
    const matches = matchesOf(content, oldText);
    const [start] = matches;
    if (start === undefined) {
      throw invalid(`edits[${index}].oldText was not found (0 matches). It must match exactly, spaces included.`);
    }
    if (matches.length > 1) {
      const count = matches.length === MAX_COUNTED ? `${MAX_COUNTED} or more` : matches.length;
      throw invalid(`edits[${index}].oldText has ${count} matches. Add surrounding text to make it unique.`);
    }
    return { index, start, end: start + oldText.length, newText: asInFile(edit.newText) };
  });

  let edited = "";
  let previous = { index: -1, end: 0 };
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    if (span.start < previous.end) throw invalid(`edits[${previous.index}] and edits[${span.index}] overlap.`);
    edited += content.slice(previous.end, span.start) + span.newText;
    previous = span;
  }
  edited += content.slice(previous.end);
  if (edited === content) throw invalid("The edits leave the file unchanged.");
  return edited;
}
