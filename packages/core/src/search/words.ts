// Words are found here and not by Postgres, whose parser depends on the database's locale and cannot split Chinese.

/** A tsvector holds under 1 MiB. This much text stays below that in any script. */
export const INDEXED_CHARACTERS = 100_000;
const WORD_CHARACTERS = 64;
const MAX_POSITION = 16_383;
const MAX_POSITIONS_OF_WORD = 255;

/** Scripts with no spaces between words, or whose words carry their particles. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{scx=${script}}`)
  .join("");
const LETTER = "[\\p{L}\\p{N}\\p{M}]";
const RUNS = new RegExp(`((?:(?=[${UNSPACED}])${LETTER})+)|(?:(?![${UNSPACED}])${LETTER})+`, "gu");
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const NOT_ASCII = /[^\p{ASCII}]/u;
/** Accents, the vowel marks of Hebrew and Arabic, and invisible marks. Those of kana change the word, and so stay. */
const ACCENTS = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u065f]|\p{Default_Ignorable_Code_Point}/gu;
/** Letters that Unicode does not take apart. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const SPECIAL = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

export const isUnspaced = (word: string): boolean => STARTS_UNSPACED.test(word);

/** In lower case and without accents. */
export function fold(text: string): string {
  const bare = text.normalize("NFKD").toLowerCase().replace(ACCENTS, "");
  return bare.replace(SPECIAL, (letter) => PLAIN[letter] as string).normalize("NFC");
}

/** In order. Unspaced text gives every pair of neighbours and then its last character: 東京都 is 東京, 京都, 都. */
export function wordsOf(whole: string): string[] {
  const text = whole.slice(0, INDEXED_CHARACTERS);
  if (!NOT_ASCII.test(text)) return (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).map(clip);
  const words: string[] = [];
  for (const [run, unspaced] of fold(text).slice(0, INDEXED_CHARACTERS).matchAll(RUNS)) {
    const letters = unspaced ? [...run] : [clip(run)];
    for (const [at, letter] of letters.entries()) words.push(letter + (letters[at + 1] ?? ""));
  }
  return words;
}

const clip = (word: string): string => word.slice(0, WORD_CHARACTERS);

/** A tsvector in its text form. With `exact`, it has every position, so Postgres can match phrases and rank. */
export function vectorOf(words: readonly string[]): { vector: string; exact: boolean } {
  const counts = new Map<string, number>();
  let exact = words.length <= MAX_POSITION;
  for (const word of words) {
    const count = (counts.get(word) ?? 0) + 1;
    counts.set(word, count);
    exact &&= count <= MAX_POSITIONS_OF_WORD;
  }
  return { vector: (exact ? words.map((word, at) => `${word}:${at + 1}`) : [...counts.keys()]).join(" "), exact };
}

/** Stands among a row's words for its user or session, so that one index narrows a search by both. No text gives it. */
export const markOf = (id: string): string => `_${id.slice(-6)}`;
