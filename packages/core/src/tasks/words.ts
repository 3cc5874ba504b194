import type { TaskSpec } from "@taskherd/engine/journal";
import { isUnspaced, wordsOf } from "../search/words.ts";

/** Indexing takes time for each word, and a prompt can be a megabyte long. */
const SEARCHED_CHARACTERS = 1000;

/** As the text of a tsvector. */
export const searchableWords = ({ name = "", prompt = "" }: TaskSpec): string =>
  wordsOf(`${name} ${prompt.slice(0, SEARCHED_CHARACTERS)}`).join(" ");

/** As the text of a tsquery. A prefix makes the index read every match, so only what may be unfinished is one. */
export function wordQuery(q: string): string {
  const words = wordsOf(q);
  const mayGoOn = (word: string, at: number): boolean =>
    at === words.length - 1 || (isUnspaced(word) && [...word].length === 1);
  return words.map((word, at) => (mayGoOn(word, at) ? `${word}:*` : word)).join(" & ");
}
