import type { Core } from "@taskherd/core/core";
import { asId } from "@taskherd/core/db/sql";
import { forbidden, unauthorized } from "@taskherd/core/errors";
import type { Owner } from "@taskherd/core/owner";
import { holderOf } from "@taskherd/core/users/keys";
import type { FastifyRequest } from "fastify";
import type { App } from "./types.ts";

export function requireKeys(app: App, core: Core): void {
  app.decorateRequest("owner");
  app.addHook("onRequest", async (request) => {
    const { access } = request.routeOptions.config;
    if (access === "open" || (request.is404 && !request.url.startsWith("/v1"))) return;
    const key = /^Bearer\s+(\S+)\s*$/i.exec(request.headers.authorization ?? "")?.[1];
    if (!key) throw unauthorized("Send your API key in the header Authorization: Bearer <key>.");
    const holder = await holderOf(core, key);
    if (!holder) throw unauthorized("This API key is unknown, or was revoked.");
    const caller = { id: holder.user_id, admin: holder.role === "admin" };
    if (access === "admin" && !caller.admin) throw forbidden("Only an admin can do this.");
    request.owner = ownerOf(request, caller);
  });
}

function ownerOf({ query, params }: FastifyRequest, caller: NonNullable<Owner["caller"]>): Owner {
  const named = (query as { user_id?: string }).user_id;
  if (named !== undefined && named !== caller.id && !caller.admin)
    throw forbidden("user_id: only an admin can name another user.");
  if (named !== undefined && named !== "all") return { id: asId(named), caller };
  // To name a row by its id is an explicit request too.
  const all = named === "all" || (caller.admin && "id" in (params as object));
  return all ? { id: caller.id, all, caller } : { id: caller.id, caller };
}
