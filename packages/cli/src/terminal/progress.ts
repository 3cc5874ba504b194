import { canAnimate, note, paint, status } from "./output.ts";

const BAR = 30;
const LOG_EVERY_MS = 5000;

/** A bar on a terminal. Elsewhere, a line now and then. */
export function progressBar(label: string, total: number): (done: number, detail?: string) => void {
  let logged = { at: performance.now(), text: "" };
  return (done, detail = "") => {
    const text = `${done.toLocaleString("en")}/${total.toLocaleString("en")} ${detail}`.trimEnd();
    const filled = Math.floor((BAR * done) / total);
    if (canAnimate(process.stderr)) {
      status(`${label} ${paint("cyan", "█".repeat(filled))}${paint("dim", "░".repeat(BAR - filled))} ${text}`);
    } else if (text !== logged.text && performance.now() - logged.at > LOG_EVERY_MS) {
      logged = { at: performance.now(), text };
      note(`${label} ${text}`);
    }
  };
}
