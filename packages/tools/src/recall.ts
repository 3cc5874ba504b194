import { message } from "@taskherd/contract/chat";
import { nonBlank } from "@taskherd/contract/fields";
import type { Core } from "@taskherd/core/core";
import { searchMemories } from "@taskherd/core/memory/facts";
import { iso, readTime } from "@taskherd/core/schedules/times";
import { type CatchUp, catchUpOn } from "@taskherd/core/search/catch-up";
import { type History, readHistory } from "@taskherd/core/search/history";
import type { Hit } from "@taskherd/core/search/hits";
import { type Action, action } from "@taskherd/engine/actions/action";
import { reply } from "@taskherd/engine/actions/results";
import { startOf } from "@taskherd/engine/actions/tool-result";
import { DateTime } from "luxon";
import { z } from "zod";
import { howMany, PAGE_SIZE } from "./common.ts";

const MAX_MESSAGES = 500;
const SHOWN_CHARACTERS = 2000;
const QUERY_CHARACTERS = 1000;
const SYNTAX = 'Takes "a phrase", prefix*, AND, OR and NOT.';
const BEHIND = "Some tasks are still being indexed, and were not searched. Search again to include more of them.";

const historyTool = (core: Core, catchUp: CatchUp): Action =>
  action({
    name: "read_chat_history",
    description: "Search or list earlier chat messages and tasks' transcripts, tool calls included.",
    schema: z.object({
      query: z.string().max(QUERY_CHARACTERS).optional().describe(`All words must match. ${SYNTAX}`),
      start: z.string().optional().describe("ISO 8601, inclusive"),
      end: z.string().optional().describe("ISO 8601, exclusive"),
      source: z.enum(["web", "telegram", "task"]).optional(),
      role: message.shape.role.optional(),
      session_id: z.string().optional(),
      limit: z.int().default(100),
      offset: z.int().min(0).default(0),
    }),
    idempotent: true,
    async handler({ limit: wanted, offset, ...filters }, { userId, abortSignal }) {
      const zone = core.config.settings.timezone;
      const [start, end] = (["start", "end"] as const).map((field) => {
        const text = filters[field]?.trim();
        return text ? iso(readTime(field, text, zone)) : undefined;
      });
      const limit = Math.min(Math.max(wanted, 1), MAX_MESSAGES);
      const isWhole = await catchUp(userId, abortSignal);
      const history = await readHistory(core, { id: userId }, { ...filters, start, end, limit, offset });
      const timeOf = (at: string): string => DateTime.fromISO(at, { zone }).toFormat("yyyy-MM-dd'T'HH:mm:ssZZ");
      const shown = fitting(history.hits.map((hit) => `[${timeOf(hit.at)}] ${wordsOf(hit)}`));
      const details = { count: shown.length, total: history.total, offset, limit, filters };
      return reply(
        [...shown, footerOf(history, offset, shown.length), ...(isWhole ? [] : [BEHIND])].join("\n\n"),
        details,
      );
    },
  });

function wordsOf({ source, role, content }: Hit): string {
  const cut = content.length > SHOWN_CHARACTERS ? " [cut]" : "";
  return `[${source}] [${role}]\n${startOf(content, SHOWN_CHARACTERS)}${cut}`;
}

function fitting(texts: string[]): string[] {
  let length = 0;
  return texts.filter((text) => {
    length += text.length + 2;
    return length <= PAGE_SIZE;
  });
}

function footerOf({ total, estimate }: History, offset: number, count: number): string {
  if (total === 0) return "No messages found.";
  const next = count > 0 && offset + count < total ? ` Next offset: ${offset + count}.` : "";
  const narrow =
    estimate === "newest" ? " These are only the newest matches: add words or dates to reach older ones." : "";
  return `Shown: ${count}. Total: ${estimate ? "about " : ""}${total}.${next}${narrow}`;
}

const memoriesTool = (core: Core): Action =>
  action({
    name: "search_memories",
    description: "Search the facts that were noted about the user in earlier conversations.",
    schema: z.object({
      query: nonBlank.max(QUERY_CHARACTERS).describe(`Any one word is enough. ${SYNTAX}`),
      limit: howMany(10, 50),
    }),
    idempotent: true,
    async handler({ query, limit }, { userId }) {
      const facts = await searchMemories(core, { id: userId }, query, limit);
      const lines = facts.map(
        ({ content, created_at, source, session_id }, index) =>
          `${index + 1}. ${content} (${created_at}, ${source}, session ${session_id})`,
      );
      return reply(lines.join("\n") || "No memories found.", { count: facts.length, query, limit, facts });
    },
  });

export const recallTools = (core: Core): Action[] => [historyTool(core, catchUpOn(core)), memoriesTool(core)];
