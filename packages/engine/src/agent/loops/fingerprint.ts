import { crc32 } from "node:zlib";
import { stringify } from "safe-stable-stringify";
import type { ToolCall } from "../../model.ts";

/** What differs between two runs of one call even though nothing happened. Plain numbers stay: they may be progress. */
const VOLATILE = new RegExp(
  [
    // A value labelled as an id or a time: "id":701, pid=88, requestId: a1f, duration_ms 12
    /(?:(?<![A-Za-z])(?:p?id|P?ID|Id|[Tt]ime(?:stamp)?|ts|[Dd]uration|[Ee]lapsed|ms)|Id|ID|Ms|_at)["']?[ :=#]{1,3}["']?[A-Za-z_-]{0,32}\d[\w.:+-]*/,
    // A UUID, a long hexadecimal id, an address
    /\b(?:[\da-f]{8}-[\da-f-]{27}|(?=\d{0,63}[a-f])[\da-f]{16,64}|0x[\da-f]{6,16})\b/,
    // A time of day, a duration
    /\d\d:\d\d:\d\d(?:[.,]\d{1,9})?|\b\d{1,9}(?:\.\d{1,9})? ?(?:[nµm]?s|secs?|(?:milli)?seconds?)\b/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

export const outputHash = (text: string): number => crc32(text.replace(VOLATILE, "#").trim());

/** Ignores key order and spacing. Ids count here: the same call on another id is other work. */
export const callHash = ({ name, arguments: args }: ToolCall): number =>
  crc32(name + stringify(args).replace(/ |\\[nrt]/g, ""));
