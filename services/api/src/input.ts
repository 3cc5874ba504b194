import { pageQuery } from "@taskherd/contract/common";
import { nestsDeeperThan } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import { withoutNulls } from "@taskherd/contract/nulls";
import { nestMetadata } from "@taskherd/contract/task-admin";
import { invalid, tooLarge } from "@taskherd/core/errors";
import { explainIssue, refusalOf } from "@taskherd/core/refusals";
import { messageOf } from "@taskherd/engine/errors";
import { storable } from "@taskherd/engine/storable";
import { z } from "zod";
import type { App } from "./types.ts";

const NO_QUERY = pageQuery.pick({ user_id: true });
const NO_BODY = z.strictObject({});
const decoder = new TextDecoder("utf-8", { fatal: true });

/** Every body is JSON, whatever its content type says, since `curl -d` says something else. */
export function readInput(app: App): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, async (_: unknown, body: Buffer) => parseJson(body));
  // A route without a schema would ignore a parameter such as ?dry_run=true, and act.
  app.addHook("onRoute", (route) => {
    if (!route.url.startsWith("/v1/")) return;
    route.schema = { querystring: NO_QUERY, ...(route.method === "POST" && { body: NO_BODY }), ...route.schema };
  });
  app.setValidatorCompiler<z.ZodType>(({ schema, httpPart }) => (given) => {
    const data = httpPart === "querystring" ? nestMetadata(given) : (given ?? {});
    const plain = schema.safeParse(data);
    const parsed = plain.success ? plain : schema.safeParse(withoutNulls(schema, data), { error: explainIssue });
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
