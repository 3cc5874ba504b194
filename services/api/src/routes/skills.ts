import { pageOf, pageQuery, idParams as params } from "@taskherd/contract/common";
import { skill, skillInput, skillPatch } from "@taskherd/contract/skills";
import { installSkill } from "@taskherd/core/skills/install";
import { changeSkill, deleteSkill, getSkill, listSkills } from "@taskherd/core/skills/skills";
import { idempotencyOf, sendCreated } from "../http.ts";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function skillRoutes(app: App, { core }: Services): void {
  const config = { access: "admin" } as const;
  const response = { 200: skill };

  app.get(
    "/v1/skills",
    { schema: { querystring: pageQuery, response: { 200: pageOf(skill) } } },
    async (request, reply) =>
      sendList(
        request,
        reply,
        pagesOf(await listSkills(core, request.owner), ({ id }) => id),
      ),
  );
  app.post(
    "/v1/skills",
    { config, schema: { body: skillInput, response: { ...response, 201: skill } } },
    async (request, reply) => {
      const id = sendCreated(reply, await installSkill(core, request.body, idempotencyOf(request)));
      return getSkill(core, request.owner, id);
    },
  );
  app.get("/v1/skills/:id", { schema: { params, response } }, ({ owner, params }) => getSkill(core, owner, params.id));
  app.patch("/v1/skills/:id", { config, schema: { params, body: skillPatch, response } }, ({ owner, params, body }) =>
    changeSkill(core, owner, params.id, body),
  );
  app.delete("/v1/skills/:id", { schema: { params } }, async ({ owner, params }, reply) => {
    await deleteSkill(core, owner, params.id);
    return reply.code(204).send();
  });
}
