import { readFileSync } from "node:fs";
import { settings } from "@taskherd/contract/settings";
import { leavesOf } from "@taskherd/core/settings/tree";
import { expect, test } from "vitest";
import { VARIABLE_NAMES } from "../src/serve/environment.ts";

test("docs/configuration.md names every variable and setting", () => {
  const page = readFileSync(new URL("../../../docs/configuration.md", import.meta.url), "utf8");
  const names = [...VARIABLE_NAMES, ...leavesOf(settings.parse({})).map(({ path }) => path.join("."))];
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
