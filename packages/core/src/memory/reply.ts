export const MAX_FACTS = 10;
const FACT_CHARACTERS = 2000;

const MARKER = /^(?:[-*+–—]\s+|[•・]\s*|\(?\d{1,2}(?:[.)]\s+|、))/;
const NOTHING = /^\W*NO[_ ]FACTS\W*$/i;
const DECORATION = /^(?:```|#+\s)|[:：]\**$/;

/** The facts in a model's reply: bullets or numbered lines, or else its bare lines. */
export function factsIn(reply: string): string[] {
  const lines = reply.split("\n").map((line) => line.trim());
  const listed = lines.filter((line) => MARKER.test(line));
  // Beside a list, other lines are the model's remarks. So are they beside NO_FACTS.
  if (listed.length === 0 && lines.some((line) => NOTHING.test(line))) return [];
  return (listed.length > 0 ? listed : lines)
    .map((line) => line.replace(MARKER, "").slice(0, FACT_CHARACTERS))
    .filter((fact) => /[\p{L}\p{N}]/u.test(fact) && !NOTHING.test(fact) && !DECORATION.test(fact))
    .slice(0, MAX_FACTS);
}
