import { basename } from "node:path";
import type { RunContext, TaskInfo } from "@taskherd/engine/actions/action";
import type { Core } from "../core.ts";
import { type Skill, usableSkills } from "./shelf.ts";

type Variables = Readonly<Record<string, string>>;

/** These would change which program a command starts, and so what an approved command does. */
const RESERVED = /^(PATH|HOME|ENV|IFS|PS4|SHELLOPTS|BASH.*|LD_.*|DYLD_.*)$/;
export const isReservedVariable = (name: string): boolean => RESERVED.test(name);

export const attachedNames = ({ spec }: TaskInfo): string[] => (spec.internal?.attached_skills as string[]) ?? [];

/** The user's own skill wins over an installed one of the same name. */
export const skillNamed = (skills: Skill[], name: string): Skill | undefined =>
  skills.findLast((skill) => skill.name === name) ?? skills.findLast((skill) => basename(skill.location) === name);

/** Its stored values, and the user's secrets for the other variables that it requires. */
function variablesOf({ env, requiredVariables }: Skill, secrets: Variables): Variables {
  const named = Object.entries(secrets).filter(([name]) => requiredVariables.includes(name) && !RESERVED.test(name));
  return { ...Object.fromEntries(named), ...env };
}

export function missingVariables(skill: Skill, secrets: Variables): string[] {
  const variables = variablesOf(skill, secrets);
  return skill.requiredVariables.filter((name) => !variables[name]);
}

export const hasSkills = (task: TaskInfo): boolean => task.skills.size > 0 || attachedNames(task).length > 0;

/** The variables of the skills that this run has loaded or has attached. */
export async function skillVariables(core: Core, { task, secrets }: RunContext): Promise<Variables> {
  if (!hasSkills(task)) return {};
  const skills = await usableSkills(core, task.userId);
  const attached = attachedNames(task).map((name) => skillNamed(skills, name));
  const inUse = skills.filter((skill) => task.skills.has(skill.id) || attached.includes(skill));
  return Object.assign({}, ...inUse.map((skill) => variablesOf(skill, secrets)));
}

/** Most recently used first, and never-used ones last. */
export const byLastUse = (skills: Skill[], uses: Map<string, string>): Skill[] =>
  skills.toSorted((a, b) => (uses.get(b.id) ?? "").localeCompare(uses.get(a.id) ?? ""));
