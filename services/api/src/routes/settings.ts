import { jsonObject } from "@taskherd/contract/json";
import { settings } from "@taskherd/contract/settings";
import { settingsSources } from "@taskherd/contract/settings-view";
import { transact } from "@taskherd/core/core";
import { loadSettings } from "@taskherd/core/settings/load";
import { masked } from "@taskherd/core/settings/secret-fields";
import { sourcesOfSettings } from "@taskherd/core/settings/sources";
import { updateSettings } from "@taskherd/core/settings/update";
import type { App, Services } from "../types.ts";

const config = { access: "admin" } as const;
const response = { 200: settings };
const body = jsonObject.describe("Any part of the settings. Null restores a default, and a mask keeps its secret");

export function settingsRoutes(app: App, { core, environment }: Services): void {
  app.get("/v1/settings", { config, schema: { response } }, () => loadSettings(core).then(masked));

  app.patch("/v1/settings", { config, schema: { body, response } }, (request) =>
    transact(core, (tx) => updateSettings(tx, request.body)).then(masked),
  );

  app.get("/v1/settings/sources", { config, schema: { response: { 200: settingsSources } } }, async () => ({
    sources: await sourcesOfSettings(core),
    environment,
  }));
}
