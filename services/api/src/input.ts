import { nestsDeeperThan } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import { storable } from "@taskherd/core/db/storable";
import { invalid, tooLarge } from "@taskherd/core/errors";
import { explainIssue, refusalOf } from "@taskherd/core/refusals";
import { messageOf } from "@taskherd/engine/errors";
import type { z } from "zod";
import type { App } from "./types.ts";

const METADATA = "metadata.";
const decoder = new TextDecoder("utf-8", { fatal: true });

/** Every body is JSON, whatever its content type says, since `curl -d` says something else. */
export function readInput(app: App): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, async (_: unknown, body: Buffer) => parseJson(body));
  app.setValidatorCompiler<z.ZodType>(({ schema, httpPart }) => (given) => {
    const data = httpPart === "querystring" ? withMetadata(given) : (given ?? {});
    const parsed = schema.safeParse(data, { error: explainIssue });
    return parsed.success ? { value: parsed.data } : { error: refusalOf(parsed.error) };
  });
}

function parseJson(body: Buffer): unknown {
  let text: string;
  let value: unknown;
  try {
    text = decoder.decode(body);
    value = text.trim() === "" ? {} : JSON.parse(text);
  } catch (error) {
    throw invalid(`The body is not valid JSON in UTF-8: ${messageOf(error)}`);
  }
  if (nestsDeeperThan(value, LIMITS.jsonDepth))
    throw tooLarge(`JSON may nest ${LIMITS.jsonDepth} levels deep at most.`);
  return text.includes("\\u") ? storable(value) : value;
}

/** `metadata.team=red` becomes `{metadata: {team: "red"}}`. */
function withMetadata(query: Record<string, unknown>): object {
  const pairs = Object.entries(query);
  const metadata = pairs.flatMap(([name, value]) =>
    name.startsWith(METADATA) ? [[name.slice(METADATA.length), value]] : [],
  );
  if (metadata.length === 0) return query;
  return {
    ...Object.fromEntries(pairs.filter(([name]) => !name.startsWith(METADATA))),
    metadata: Object.fromEntries(metadata),
  };
}
