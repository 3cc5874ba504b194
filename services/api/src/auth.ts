import { isUtf8 } from "node:buffer";
import type { KeyScope } from "@taskherd/contract/users";
import type { Core } from "@taskherd/core/core";
import { ApiError, forbidden, invalid, notFound, unauthorized } from "@taskherd/core/errors";
import type { Owner } from "@taskherd/core/owner";
import { noSuchTask } from "@taskherd/core/tasks/read";
import { holderOf, type KeyHolder } from "@taskherd/core/users/keys";
import { grantOf } from "@taskherd/core/users/read-tokens";
import { addExternalUser, findExternalUser, getUser } from "@taskherd/core/users/users";
import type { FastifyReply, FastifyRequest } from "fastify";
import { accepts } from "./http.ts";
import { EVENT_STREAM } from "./sse.ts";
import type { App } from "./types.ts";

interface Access {
  owner: Owner;
  scope: KeyScope;
  /** When an open stream must show its key or token again. */
  recheckMs: number;
}

const TOKEN_ROUTES = new Set(["/v1/tasks/:id", "/v1/tasks/:id/events"]);
const KEY_RECHECK_MS = 2000;
const DAY_MS = 86_400_000;
const MAX_EXTERNAL_ID = 200;

export const keyOf = ({ headers }: FastifyRequest): string | undefined =>
  /^Bearer\s+(\S+)\s*$/i.exec(headers.authorization ?? "")?.[1];

export function requireKeys(app: App, core: Core): void {
  app.decorateRequest("owner");
  app.decorateRequest("scope");
  app.addHook("onRequest", async (request, reply) => {
    if (request.routeOptions.config.access === "open" || (request.is404 && !request.url.startsWith("/v1"))) return;
    const access = await accessOf(core, request);
    request.owner = access.owner;
    request.scope = access.scope;
    if (request.routeOptions.config.streams || accepts(request, EVENT_STREAM)) endWithAccess(core, reply, access);
  });
}

async function accessOf(core: Core, request: FastifyRequest): Promise<Access> {
  const key = keyOf(request);
  const { token } = request.query as { token?: unknown };
  if (!key && token) return tokenAccess(core, request, String(token));
  if (!key) throw unauthorized("Send your API key in the header Authorization: Bearer <key>.");
  const holder = await holderOf(core, key);
  if (!holder) throw unauthorized("This API key is unknown, or was revoked.");
  checkScope(request, holder.scope);
  const owner = await ownerOf(core, request, holder);
  const { access } = request.routeOptions.config;
  const allowed = owner.caller?.admin || access === undefined || (access === "metrics" && holder.scope === "metrics");
  if (allowed) return { owner, scope: holder.scope, recheckMs: KEY_RECHECK_MS };
  const hint = holder.role === "admin" ? " With Taskherd-User, a request has only that user's rights." : "";
  throw forbidden(`Only an admin can do this.${hint}`);
}

const reads = ({ method }: FastifyRequest): boolean => method === "GET" || method === "HEAD";

async function tokenAccess(core: Core, request: FastifyRequest, token: string): Promise<Access> {
  if (!reads(request) || !TOKEN_ROUTES.has(request.routeOptions.url ?? ""))
    throw unauthorized("A token reads only its task and that task's events. This needs an API key.");
  const grant = await grantOf(core, token);
  if (!grant) throw unauthorized("This token is unknown, or has expired.");
  const { id } = request.params as { id: string };
  if (id.toLowerCase() !== grant.task_id) throw noSuchTask(id);
  return { owner: { id: grant.user_id }, scope: "read", recheckMs: Math.min(grant.left_ms ?? 0, DAY_MS) };
}

function checkScope(request: FastifyRequest, scope: KeyScope): void {
  const { access, scope: needed = reads(request) ? "read" : "full" } = request.routeOptions.config;
  if (scope === "metrics" && access !== "metrics") throw forbidden('A key of scope "metrics" reads only /metrics.');
  if (scope === "read" && needed === "full") throw forbidden('This needs a key of scope "full". Yours is "read".');
}

async function ownerOf(core: Core, request: FastifyRequest, holder: KeyHolder): Promise<Owner> {
  const header = request.headers["taskherd-user"];
  const { id, role } =
    header === undefined ? { id: holder.user_id, role: holder.role } : await actedFor(core, holder, String(header));
  const caller = { id: holder.user_id, admin: role === "admin" };
  const named = (request.query as { user_id?: unknown }).user_id;
  if (named !== undefined) return ownerNamed(core, { id, caller }, String(named));
  // To name a row by its id is an explicit request too.
  return caller.admin && "id" in (request.params as object) ? { id, all: true, caller } : { id, caller };
}

/** Whose rows a request's `user_id` asks for. */
export async function ownerNamed(core: Core, { id, caller }: Owner, named: string): Promise<Owner> {
  if (named === id) return { id, caller };
  if (!caller?.admin) throw forbidden("user_id: only an admin can name another user.");
  return named === "all" ? { id, all: true, caller } : { id: (await getUser(core, named)).id, caller };
}

async function actedFor(core: Core, holder: KeyHolder, header: string): Promise<{ id: string; role: string }> {
  if (holder.role !== "admin") throw forbidden("Taskherd-User: only an admin's key can act for another user.");
  // Node reads a header as Latin-1, which fetch sends. curl and most other clients send UTF-8.
  const bytes = Buffer.from(header, "latin1");
  const externalId = (isUtf8(bytes) ? bytes.toString() : header).normalize("NFC");
  // An empty one is a caller's unset variable, and must not fall back to the admin.
  if (externalId === "" || externalId.length > MAX_EXTERNAL_ID)
    throw invalid(`Taskherd-User: use 1 to ${MAX_EXTERNAL_ID} characters`);
  let user = await findExternalUser(core, externalId);
  if (holder.scope === "full") user ??= await addExternalUser(core, externalId);
  if (!user) throw notFound(`Taskherd-User: there is no user "${externalId}", and this key cannot create one.`);
  return user;
}

/** Cuts a stream whose key was revoked or lost its rights, or whose token has expired. */
function endWithAccess(core: Core, { raw, request }: FastifyReply, first: Access): void {
  const recheck = async (): Promise<void> => {
    // A database that is away revokes nothing.
    const now = await accessOf(core, request).catch((error) =>
      error instanceof ApiError ? undefined : { ...first, recheckMs: KEY_RECHECK_MS },
    );
    if (!now || now.owner.all !== first.owner.all) raw.destroy();
    else if (!raw.destroyed) timer = setTimeout(recheck, now.recheckMs).unref();
  };
  let timer = setTimeout(recheck, first.recheckMs).unref();
  raw.once("close", () => clearTimeout(timer));
}
