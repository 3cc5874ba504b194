import { defineConfig, type UserConfig } from "tsdown";

const source = (name: string): string => `packages/cli/src/${name}.ts`;
const libraries = { index: source("index"), client: source("client"), testing: source("testing") };

// The workspaces are bundled into one package. Third-party libraries stay its dependencies.
const shared: UserConfig = {
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  logLevel: "warn",
  checks: { pluginTimings: false },
  deps: { alwaysBundle: [/^@taskherd\//] },
};

const code: UserConfig = {
  entry: { bin: source("bin"), ...libraries },
  dts: false,
  copy: [{ from: "services/web/dist", to: "dist", rename: "web" }],
};

// Types take several times as long as the code, and starting or testing needs none.
const types: UserConfig = { entry: libraries, clean: ["dist/*.d.ts"] };

export default defineConfig(({ dts }) => ({ ...shared, ...(dts ? types : code) }));
