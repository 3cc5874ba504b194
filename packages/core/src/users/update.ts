import type { User, UserPatch } from "@taskherd/contract/users";
import type { Tx } from "../core.ts";
import { changeConfig } from "../settings/config.ts";
import { applyLimits } from "../spending/user-limits.ts";
import { keepAnAdmin } from "./keys.ts";
import { getUser } from "./users.ts";

export async function updateUser(tx: Tx, userId: string, { limits, ...fields }: UserPatch): Promise<User> {
  await changeConfig(tx);
  const { id, name, role } = await getUser(tx, userId);
  await tx.db
    .updateTable("users")
    .set({ name, ...fields, ...limits })
    .where("id", "=", id)
    .execute();
  if (role === "admin" && fields.role === "member") await keepAnAdmin(tx);
  if (limits) await applyLimits(tx, id);
  return getUser(tx, id);
}
