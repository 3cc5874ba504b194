import type { Core } from "@taskherd/core/core";
import type { Action } from "@taskherd/engine/actions/action";
import { controlTools } from "./control.ts";
import { fileTools } from "./files.ts";
import { recallTools } from "./recall.ts";
import { scheduleTools } from "./schedules.ts";
import { sendFileTool } from "./send-file.ts";
import type { Shell } from "./shell/shell.ts";
import { shellTools } from "./shell/tools.ts";
import { listAgentSkills, skillsInFiles, skillsInShell } from "./skills.ts";
import { sleepTool } from "./sleep.ts";
import { transcribeAudio } from "./speech.ts";
import { taskTools } from "./tasks.ts";
import { webTools } from "./web/tools.ts";
import { agentRun } from "./workflow/agent.ts";
import { fileActions } from "./workflow/files.ts";
import { httpActions } from "./workflow/http.ts";

export const builtinTools = (core: Core, shell: Shell): Action[] =>
  families(core, shell).map((tool) => ({ ...tool, writesMemory: false }));

const families = (core: Core, shell: Shell): Action[] => [
  ...shellTools({ shell, ...skillsInShell(core) }),
  ...fileTools({ workspaces: core.workspaces, ...skillsInFiles(core) }),
  listAgentSkills(core),
  transcribeAudio(core),
  ...webTools({ http: core.http, settings: () => core.config.settings }),
  ...taskTools(core),
  ...scheduleTools(core),
  ...recallTools(core),
  sendFileTool,
  sleepTool,
  ...controlTools(),
  ...httpActions(core.http),
  ...fileActions(core.workspaces),
  agentRun,
];
