import { existsSync } from "node:fs";

/** Tests on recordings that are not part of the project say so in their name. They run where those are. */
const NEEDS_RECORDINGS = /recorded/i;

/** Names the tests that were skipped. With TASKHERD_TEST_ALL, they fail the run. */
export const noSkips = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) =>
      [...module.children.allTests("skipped")].map((test) => `${module.relativeModuleId}: ${test.fullName}`),
    );
    if (skipped.length === 0 || process.argv.some((flag) => /^(-t|--testNamePattern)/.test(flag))) return;
    console.warn(`Skipped:\n${skipped.map((name) => `  ${name}`).join("\n")}`);
    const excused = (name) => NEEDS_RECORDINGS.test(name) && !existsSync("../shared");
    if (process.env.TASKHERD_TEST_ALL && !skipped.every(excused)) process.exitCode = 1;
  },
};
