import { type ReactNode, useState } from "react";
import { JsonView, type Props } from "react-json-view-lite";
import { plural, pretty } from "../lib/format.ts";

const SHOWN_CHARACTERS = 2000;
const MAX_OPEN_MEMBERS = 30;

/** Plain text, of which a long one shows only its start at first. */
export function Clipped({ text, code }: { text: string; code?: boolean }): ReactNode {
  const [whole, setWhole] = useState(false);
  const clipped = !whole && text.length > SHOWN_CHARACTERS;
  return (
    <div className={code ? "code" : "leading-relaxed whitespace-pre-wrap wrap-anywhere"}>
      {clipped ? `${text.slice(0, SHOWN_CHARACTERS)}… ` : text}
      {clipped && (
        <button type="button" className="link font-sans" onClick={() => setWhole(true)}>
          Show all {plural(text.length, "character")}
        </button>
      )}
    </div>
  );
}

const style: Props["style"] = {
  container: "code",
  basicChildStyle: "",
  childFieldsContainer: "pl-4",
  label: "mr-1.5 text-muted",
  clickableLabel: "mr-1.5 cursor-pointer text-muted",
  stringValue: "text-good",
  numberValue: "text-busy",
  booleanValue: "text-accent",
  nullValue: "text-accent",
  punctuation: "text-muted",
  expandIcon: "mr-1 cursor-pointer after:content-['▸']",
  collapseIcon: "mr-1 cursor-pointer after:content-['▾']",
  collapsedContent: "cursor-pointer after:content-['…']",
};
const startsOpen = (level: number, value: object): boolean =>
  level < 3 && Object.keys(value).length <= MAX_OPEN_MEMBERS;

/** Text as it is, and JSON as a tree that folds. */
export function Payload({ value }: { value: unknown }): ReactNode {
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    return <Clipped code text={typeof value === "string" ? value : pretty(value ?? null)} />;
  }
  return <JsonView data={value} style={style} shouldExpandNode={startsOpen} clickToExpandNode />;
}
