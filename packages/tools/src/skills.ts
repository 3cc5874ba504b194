import type { Core } from "@taskherd/core/core";
import { markSkillUsed } from "@taskherd/core/skills/queries";
import { skillVariables } from "@taskherd/core/skills/run";
import { announceSkills, watchingSkills } from "@taskherd/core/skills/shelf";
import { listSkills } from "@taskherd/core/skills/skills";
import { type Action, action } from "@taskherd/engine/actions/action";
import { reply } from "@taskherd/engine/actions/results";
import { z } from "zod";
import type { FileToolOptions } from "./files.ts";
import type { ShellToolOptions } from "./shell/tools.ts";

export const listAgentSkills = (core: Core): Action =>
  action({
    name: "list_agent_skills",
    description: "List all the skills that you have written, also those that the system prompt leaves out.",
    schema: z.object({}),
    idempotent: true,
    async handler(_args, { userId }) {
      const skills = (await listSkills(core, { id: userId })).filter(
        ({ origin, error }) => origin === "agent" && !error,
      );
      const entries = skills.map(({ name, description, location, last_used_at, missing_env_vars: missing }) =>
        [
          `- ${name}: ${description}`,
          `  Location: ${location}`,
          `  Last used: ${last_used_at ?? "never"}`,
          ...(missing.length > 0 ? [`  Unset variables: ${missing.join(", ")}`] : []),
        ].join("\n"),
      );
      return reply(entries.join("\n") || "You have written no skills.", { count: skills.length });
    },
  });

export const skillsInFiles = (core: Core): Omit<FileToolOptions, "workspaces"> => ({
  onSkillLoaded: (userId, skillId) =>
    markSkillUsed(core, userId, skillId).catch((err) => core.log.warn({ err }, "The use of a skill was not recorded")),
  onSkillWritten: () => announceSkills(core),
});

export const skillsInShell = (core: Core): Omit<ShellToolOptions, "shell"> => ({
  skillEnv: (run) => skillVariables(core, run),
  watchSkills: (userId, command) => watchingSkills(core, userId, command),
});
