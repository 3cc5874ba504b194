import type { Ending, ToolResult } from "../journal.ts";
import type { Message, ModelReply, ToolCall } from "../model.ts";
import type { Effect } from "../program.ts";
import type { Transcript } from "./transcript.ts";

export interface OpenCall {
  readonly key: string;
  readonly call: ToolCall;
  result?: ToolResult & { ms: number };
  /** It suspended the task for a time, a child or an answer. */
  suspended?: true;
  /** What a person said to it: an answer, or a remark on an approval. */
  said?: string;
}

const CUT_OFF = "the reply reached its token limit before the call was complete";
/** The remark with which a new chat message refuses an approval. */
export const SUPERSEDED =
  "The user sent a new message instead of approving. It comes next, so end this turn in a sentence.";

/** The calls of one reply, from the reply until each has its result. */
export class Turn {
  readonly calls: readonly OpenCall[];
  /** How long the model took to ask for them. */
  readonly modelMs: number;
  readonly #byKey = new Map<string, OpenCall>();

  constructor(key: string, reply: ModelReply & { ms: number }, usedIds: Set<string>) {
    this.modelMs = reply.ms;
    this.calls = reply.calls.map((given, index) => {
      let id = given.id;
      for (let n = 0; !id || usedIds.has(id); n++) id = `call_${key}_${index + 1}${n ? `_${n}` : ""}`;
      usedIds.add(id);
      const call = id === given.id ? given : { ...given, id };
      // A cut can leave arguments that parse, such as none at all.
      const cutOff = reply.cut && index === reply.calls.length - 1 && call.invalid === undefined;
      const open = { key: `${key}/call${index + 1}`, call: cutOff ? { ...call, invalid: CUT_OFF } : call };
      this.#byKey.set(open.key, open);
      return open;
    });
  }

  find(key: string): OpenCall | undefined {
    return this.#byKey.get(key);
  }

  /** The first call without a result, and its neighbours if they may all overlap. */
  due(overlaps: (name: string) => boolean, room: number | undefined): Effect[] {
    const effects: Effect[] = [];
    let superseded = false;
    for (const { key, call, result, said } of this.calls) {
      if (result?.ending) break;
      superseded ||= result?.is_error === true && said === SUPERSEDED;
      if (result) continue;
      // Or the user would be asked to approve the rest of a plan that they have moved on from.
      if (superseded) return [notRun(key, call.name, "the user sent a new message first.")];
      const shares = overlaps(call.name);
      if (shares || effects.length === 0) effects.push(effectOf(key, call, room));
      if (!shares) break;
    }
    return effects;
  }

  /** Whether every call has its result, or every call up to one that ends the task. */
  get settled(): boolean {
    const stop = this.calls.find(({ result }) => !result || result.ending);
    return !stop || stop.result !== undefined;
  }

  get ending(): Ending | undefined {
    return this.calls.find(({ result }) => result?.ending)?.result?.ending;
  }

  /** Writes exactly one result for each call, by position. `missing` is the result of those that have none. */
  writeTo(transcript: Transcript, missing: string): void {
    for (const { call, result, said } of this.calls) {
      const isError = !result || result.is_error === true;
      const message: Message = {
        role: "tool",
        callId: call.id,
        name: call.name,
        text: result?.text ?? missing,
        isError,
      };
      transcript.add(message, said ? recollection(call, said) : undefined);
    }
  }
}

function effectOf(key: string, { id, name, arguments: args, invalid }: ToolCall, room: number | undefined): Effect {
  if (invalid === undefined) return { key, do: "action", name, args, callId: id, room };
  const advice = "Send it again with whole JSON arguments, in smaller parts if they are long.";
  return notRun(key, name, `its arguments were incomplete or unreadable (${invalid}). ${advice}`);
}

function notRun(key: string, name: string, because: string): Effect {
  const text = `This call did not run, because ${because}`;
  return { key, do: "record", entry: { type: "tool.finished", data: { key, name, ms: 0, text, is_error: true } } };
}

function recollection({ name, arguments: { question } }: ToolCall, said: string): Message {
  const subject = typeof question === "string" ? `your question ${JSON.stringify(question)}` : `your call of ${name}`;
  return { role: "user", text: `My earlier answer to ${subject}:\n${said}` };
}
