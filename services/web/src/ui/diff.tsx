import clsx from "clsx";
import { diffLines } from "diff";
import { type ReactNode, useMemo } from "react";

const MAX_EDITS = 1000;
const SIGNED = {
  added: "bg-fill-good/12 text-good before:content-['+']",
  removed: "bg-bad/10 text-bad before:content-['−']",
  kept: "text-muted before:content-['_']",
};

export function Diff({ before, after }: { before: string; after: string }): ReactNode {
  const lines = useMemo(() => {
    const parts = diffLines(before, after, { maxEditLength: MAX_EDITS, ignoreNewlineAtEof: true }) ?? [
      { value: before, added: false, removed: true },
      { value: after, added: true, removed: false },
    ];
    return parts
      .filter(({ value }) => value)
      .flatMap(({ value, added, removed }) => {
        const look = SIGNED[added ? "added" : removed ? "removed" : "kept"];
        return value
          .replace(/\n$/, "")
          .split("\n")
          .map((text) => ({ text, look }));
      })
      .map((line, key) => ({ ...line, key }));
  }, [before, after]);
  return (
    <div className="code overflow-clip px-0 py-1.5">
      {lines.map(({ key, text, look }) => (
        <div key={key} className={clsx("flex px-3 before:w-4 before:shrink-0", look)}>
          {text}
        </div>
      ))}
    </div>
  );
}
