import { fold, isUnspaced, wordsOf } from "../search/words.ts";

const KEYWORDS = 6;
const MIN_KEYWORD_LENGTH = 3;
const MAX_OVERLAP = 0.7;

const STOP_WORDS = new Set(
  `the and for are was were has have had with that this these those from they their them its his her she who which when
  where what about into than then there also but not will would should because user users
  der die das und ist sind ein eine einen mit fur von auf les des une est dans pour avec los las una con para por que`.split(
    /\s+/,
  ),
);

const anyWord = (words: string): string => `(?<!\\p{L})(?:${words.split(/\s+/).join("|")})(?!\\p{L})`;

const NEGATIONS = new RegExp(
  `${anyWord(`not no never none nor neither without cannot dislikes? nicht nie kein\\p{L}* ohne pas jamais sans aucune?
  nunca sin nao sem non mai senza niet geen nooit не нет без`)}|n['’]t|[不没沒无無非未]|ない|なかった|ません|않|없`,
  "gu",
);
const NUMBERS = new RegExp(
  `\\p{N}+|[〇一二两三四五六七八九十百千万]+|${anyWord(`zero one two three four five six seven eight nine ten eleven twelve
  \\p{L}+teen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million once twice`)}`,
  "gu",
);

/** The words by which to look for facts like this one. */
export function keywordsOf(fact: string): string[] {
  const words = [...new Set(wordsOf(fact))];
  const telling = words.filter(
    (word) => isUnspaced(word) || (word.length >= MIN_KEYWORD_LENGTH && !STOP_WORDS.has(word)),
  );
  return (telling.length > 0 ? telling : words).sort((a, b) => b.length - a.length).slice(0, KEYWORDS);
}

/** What turns a fact into another with hardly a word changed. */
function crux(fact: string): string {
  const text = fold(fact);
  return `${text.match(NEGATIONS)?.length ?? 0} ${text.match(NUMBERS)?.sort() ?? ""}`;
}

export function repeats(fact: string, known: string): boolean {
  const [ours, theirs] = [new Set(wordsOf(fact)), new Set(wordsOf(known))];
  const shared = [...ours].filter((word) => theirs.has(word)).length;
  return shared / Math.max(ours.size, theirs.size) > MAX_OVERLAP && crux(fact) === crux(known);
}
