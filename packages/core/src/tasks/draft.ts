import type { JsonObject } from "@taskherd/contract/json";
import type { TaskInput, TaskKind } from "@taskherd/contract/tasks";
import type { UserLimits } from "@taskherd/contract/users";
import type { Entry, TaskSpec } from "@taskherd/engine/journal";
import type { Core } from "../core.ts";
import type { PermitNeed, TaskRow } from "../db/schema/tasks.ts";
import { newId } from "../db/sql.ts";
import { checkPrices } from "../spending/check-prices.ts";
import { hashOfMetadata } from "../spending/ledger.ts";
import { limitsOf } from "../users/limits.ts";
import { checkTask } from "./checks.ts";
import { withTrace } from "./tracing.ts";

/** No caller can name this queue. Workers that serve the default queue keep a few slots for it. */
export const CHAT_QUEUE = "_chat";
export const DEFAULT_QUEUE = "default";
export const RUNNING_PERMIT = "running";

const DEFAULT_MAX_STEPS = 500;

/** Where a task comes from, if not straight from a caller. */
export interface Origin
  extends Partial<
    Pick<TaskRow, "trigger" | "depth" | "parent_id" | "forked_from" | "cronjob_id" | "session_id" | "notifies">
  > {
  kind?: Extract<TaskKind, "chat" | "extraction">;
  permits?: PermitNeed[];
  internal?: JsonObject;
  parentSpec?: TaskSpec;
  /** Entries that its journal begins with. */
  journal?: Entry[];
  /** The owner's, from a caller that has read those of many users at once. */
  limits?: UserLimits;
  /** Its models were checked when it was defined. This process may lack providers that its worker has. */
  modelsChecked?: true;
}

/** A checked task that is ready to be stored. */
export interface Draft {
  row: Pick<
    TaskRow,
    "id" | "user_id" | "kind" | "trigger" | "queue" | "priority" | "depth" | "metadata_hash" | "notifies" | "permits"
  > &
    Partial<TaskRow>;
  spec: TaskSpec;
  journal?: Entry[];
}

/** Checks the input and fills in the defaults of this moment. Throws an `ApiError` that names the field. */
export async function draftTask(core: Core, userId: string, input: TaskInput, origin: Origin = {}): Promise<Draft> {
  const {
    internal,
    journal,
    parentSpec,
    limits: known,
    modelsChecked,
    permits: given = [],
    kind = input.workflow ? "workflow" : "agent",
    ...links
  } = origin;
  const { name, context, tools, approve_tools } = await checkTask(
    core,
    modelsChecked ? { ...input, model: undefined, fallback_models: undefined } : input,
    parentSpec,
  );
  const id = newId();
  const spec: TaskSpec = {
    ...input,
    name: input.name ?? name,
    tools,
    approve_tools,
    model: input.model ?? context?.model,
    max_steps: input.max_steps ?? context?.max_steps ?? DEFAULT_MAX_STEPS,
    max_duration_seconds: input.max_duration_seconds ?? core.config.settings.tasks.maxDurationMinutes * 60,
    internal: withTrace(internal, id),
  };
  const permits = [...given];
  if (input.concurrency) permits.push({ key: `key:${input.concurrency.key}`, limit: input.concurrency.limit });
  const limits = known ?? (await limitsOf(core, userId));
  const { max_running } = limits;
  if (max_running && kind !== "chat") permits.push({ key: RUNNING_PERMIT, limit: max_running });
  const row: Draft["row"] = {
    id,
    user_id: userId,
    kind,
    trigger: "user",
    queue: kind === "chat" ? CHAT_QUEUE : (input.queue ?? DEFAULT_QUEUE),
    priority: input.priority ?? 0,
    depth: 0,
    model: spec.model,
    metadata_hash: hashOfMetadata(input.metadata),
    permits: permits.length > 0 || context ? permits : null,
    ...links,
    notifies: Boolean(links.notifies || input.webhook_url),
  };
  await checkPrices(core, { row, spec }, limits);
  return { row, spec, journal };
}
