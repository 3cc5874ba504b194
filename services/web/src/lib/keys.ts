import { useHotkeys } from "react-hotkeys-hook";

/** A shortcut, which rests while a text field has the focus or a dialog is open. `g>t` is one key after another. */
export function useKey(keys: string, run: () => void): void {
  useHotkeys(keys, run, {
    useKey: true,
    preventDefault: true,
    ignoreModifiers: keys === "?",
    enableOnFormTags: true,
    ignoreEventWhen: ({ target }) =>
      Boolean(document.querySelector("dialog[open]")) ||
      (target as Element).matches("textarea, select, input:not([type=checkbox])"),
  });
}
