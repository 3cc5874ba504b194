import { skillUses } from "@taskherd/core/skills/queries";
import { attachedNames, byLastUse, missingVariables, skillNamed } from "@taskherd/core/skills/run";
import { type Skill, usableSkills } from "@taskherd/core/skills/shelf";
import { escapeText, tagged } from "@taskherd/engine/agent/text";
import { wireName } from "@taskherd/engine/model";
import type { Claim } from "../claim.ts";
import type { Block, Occasion } from "./blocks.ts";

const LISTED_AGENT_SKILLS = 10;
const PLATFORM = { darwin: "macos", win32: "windows" }[process.platform as string] ?? process.platform;

const element = (tag: string, text: string): string => `<${tag}>${escapeText(text)}</${tag}>`;

export const agentSkills: Block = ({ claim: { core, task }, offers }) =>
  offers("write_file") &&
  offers("read_file") &&
  `<agent_skills>
To keep a procedure for later, write ${core.workspaces.folders(task.user_id).agentSkills}/NAME/SKILL.md: YAML front \
matter with a name and a description that says when to use it, then the instructions. There {baseDir} stands for the \
skill's folder.
</agent_skills>`;

function heading(skill: Skill, { run }: Claim): string {
  const missing = missingVariables(skill, run.secrets);
  return [
    element("name", skill.name),
    element("description", skill.description),
    element("location", skill.location),
    ...(missing.length > 0 ? [element("warning", `These variables are not set: ${missing.join(", ")}`)] : []),
  ].join("\n");
}

/** Read once for a claim, so that loading a skill does not reorder a prompt that the provider has cached. */
const usesAtClaim = new WeakMap<Claim, Map<string, string>>();

async function mostRecent(own: Skill[], claim: Claim): Promise<Skill[]> {
  if (own.length < 2) return own;
  const uses = usesAtClaim.get(claim) ?? (await skillUses(claim.core, claim.task.user_id));
  usesAtClaim.set(claim, uses);
  return byLastUse(own, uses).slice(0, LISTED_AGENT_SKILLS);
}

async function listAvailable({ claim, offers }: Occasion): Promise<string | undefined> {
  const shown = (await usableSkills(claim.core, claim.task.user_id)).filter(
    ({ requiredTools, platforms }) =>
      requiredTools.every((tool) => offers(wireName(tool))) && (platforms.length === 0 || platforms.includes(PLATFORM)),
  );
  if (shown.length === 0) return undefined;
  const own = shown.filter(({ publisher }) => publisher === null);
  const listed = [...shown.filter(({ publisher }) => publisher !== null), ...(await mostRecent(own, claim))];
  const more = listed.length < shown.length && offers("list_agent_skills") ? " list_agent_skills shows more." : "";
  const again =
    claim.task.kind === "chat"
      ? " Its variables are set only until you reply, so load it again for a later message."
      : "";
  return [
    "<available_skills>",
    `When one of these fits the job, load it first: call read_file on SKILL.md in its location.${again}${more}`,
    ...listed.map((skill) => `<skill>\n${heading(skill, claim)}\n</skill>`),
    "</available_skills>",
  ].join("\n");
}

export const availableSkills: Block = (occasion) => occasion.offers("read_file") && listAvailable(occasion);

const warned = new WeakSet<Claim>();

async function listAttached(claim: Claim, names: string[]): Promise<string | undefined> {
  const { core, task } = claim;
  const usable = await usableSkills(core, task.user_id);
  const missing = names.filter((name) => !skillNamed(usable, name));
  if (missing.length > 0 && !warned.has(claim)) {
    warned.add(claim);
    core.log.warn(
      { task_id: task.id, skills: missing },
      "Attached skills are missing, off or broken, and were skipped",
    );
  }
  const texts = [...new Set(names.flatMap((name) => skillNamed(usable, name) ?? []))].map((skill) => {
    const instructions = skill.instructions.replaceAll("{baseDir}", () => skill.location);
    return `${heading(skill, claim)}\n${tagged("instructions", instructions)}`;
  });
  return texts.length > 0 ? tagged("attached_skills", texts.join("\n\n")) : undefined;
}

export const attachedSkills: Block = ({ claim }) => {
  const names = attachedNames(claim.run.task);
  return names.length > 0 && listAttached(claim, names);
};
