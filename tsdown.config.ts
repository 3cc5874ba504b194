import { defineConfig } from "tsdown";

// The workspaces are bundled into one package. Third-party libraries stay its dependencies.
export default defineConfig({
  entry: { bin: "packages/cli/src/bin.ts", index: "packages/cli/src/index.ts", testing: "packages/cli/src/testing.ts" },
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: false,
  logLevel: "warn",
  deps: { alwaysBundle: [/^@taskherd\//] },
  copy: [{ from: "services/web/dist", to: "dist", rename: "web" }],
});
