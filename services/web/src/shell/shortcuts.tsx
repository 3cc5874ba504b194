import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { useKey } from "../lib/keys.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/layout.tsx";
import { PLACES } from "./places.ts";

const KEYS = {
  "New task": "n",
  "Search or filter": "f",
  "Next row": "j",
  "Previous row": "k",
  "Tick the row": "x",
  "Parent task": "p",
  "Send a form": "Ctrl Enter",
  Close: "Esc",
  "This list": "?",
};

function stepRow(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("main [data-row]")];
  const at = rows.findIndex((row) => (row.closest("tr") ?? row).contains(document.activeElement));
  rows[at < 0 ? 0 : at + by]?.focus();
}

function GoTo({ href, keys }: { href: string; keys: string }): ReactNode {
  useKey(keys, () => navigate(href));
  return null;
}

const keyList = (pairs: string[][]): ReactNode => (
  <Facts of={Object.fromEntries(pairs.map(([what, keys]) => [what, <kbd key={what}>{keys}</kbd>]))} />
);

export function Shortcuts(): ReactNode {
  const [open, setOpen] = useState(false);
  useKey("?", () => setOpen(true));
  useKey("n", () => navigate("/tasks?new=1"));
  useKey("f", () => document.querySelector<HTMLElement>("main [type=search]")?.focus());
  useKey("j", () => stepRow(1));
  useKey("k", () => stepRow(-1));
  useKey("x", () => document.activeElement?.closest("tr")?.querySelector<HTMLElement>("[type=checkbox]")?.click());
  return (
    <>
      {PLACES.map(({ href, key }) => (
        <GoTo key={key} href={href} keys={`g>${key}`} />
      ))}
      {open && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <div className="grid gap-x-10 gap-y-2 sm:grid-cols-2">
            {keyList(Object.entries(KEYS))}
            {keyList(PLACES.map(({ label, key }) => [label, `g ${key}`]))}
          </div>
        </Dialog>
      )}
    </>
  );
}
