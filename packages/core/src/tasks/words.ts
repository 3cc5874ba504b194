import type { TaskSpec } from "@taskherd/engine/journal";

/** Indexing takes time for each word, and a prompt can be a megabyte long. */
const SEARCHED_CHARACTERS = 1000;
// Scripts that put no spaces between words are searched by the character.
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/gu;
const WORD = /[\p{L}\p{N}][\p{L}\p{M}\p{N}]{0,63}/gu;

/** Split here, since what Postgres takes for a letter depends on the database's locale. */
const wordsOf = (text: string): string[] =>
  text.normalize("NFKC").toLowerCase().replace(UNSPACED, " $& ").match(WORD) ?? [];

/** As the text of a tsvector. */
export const searchableWords = ({ name = "", prompt = "" }: TaskSpec): string =>
  wordsOf(`${name} ${prompt.slice(0, SEARCHED_CHARACTERS)}`).join(" ");

/** As the text of a tsquery. Only the last word may be unfinished, since a prefix makes the index read every match. */
export const wordQuery = (q: string): string => wordsOf(q).join(" & ").replace(/.$/u, "$&:*");
