import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { LIMITS } from "@taskherd/contract/limits";
import type { SkillInput } from "@taskherd/contract/skills";
import { type Core, transact } from "../core.ts";
import { type Created, createOnce } from "../db/idempotency.ts";
import { newId } from "../db/sql.ts";
import { conflict, invalid, tooLarge } from "../errors.ts";
import { changeConfig } from "../settings/config.ts";
import { ignoring } from "../workspace/folder.ts";
import { MAX_SKILL_BYTES, parseSkill, slugOf } from "./document.ts";
import { ANY_USER, skillIdOf } from "./folders.ts";
import { forgetSkillSettings } from "./queries.ts";
import { folderKey } from "./shelf.ts";

const MAX_PATH_BYTES = 255;

function checkFiles(paths: string[]): void {
  if (paths.length > LIMITS.batchItems) throw tooLarge(`files: a skill has at most ${LIMITS.batchItems} files`);
  const taken = new Set(["SKILL.md", ...paths]);
  for (const path of paths) {
    const parts = path.split("/");
    const refuse = (reason: string): Error => invalid(`files: ${JSON.stringify(path)} ${reason}`);
    if (parts.some((part) => ["", ".", ".."].includes(part) || /[\\\p{Cc}]/u.test(part)))
      throw refuse('is not a relative path such as "scripts/run.sh"');
    if (Buffer.byteLength(path) > MAX_PATH_BYTES) throw refuse(`is over ${MAX_PATH_BYTES} bytes long`);
    if (path.toLowerCase() === "skill.md") throw refuse("is given as content");
    if (parts.some((_, depth) => taken.has(parts.slice(0, depth).join("/")))) throw refuse("lies inside another file");
  }
}

async function writeFiles(folder: string, files: Record<string, string>): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644, flush: true });
  }
}

/** Gives the skill's id. Its folder appears whole or not at all. */
export async function installSkill(
  core: Core,
  { content, owner = "local", files = {} }: SkillInput,
  request: Parameters<typeof createOnce>[2],
): Promise<Created<string>> {
  if (Buffer.byteLength(content) > MAX_SKILL_BYTES) throw tooLarge(`content: at most ${MAX_SKILL_BYTES} bytes`);
  const { name } = parseSkill(Buffer.from(content));
  const publisher = slugOf(owner);
  if (!publisher) throw invalid("owner: needs a letter from a to z, or a digit");
  checkFiles(Object.keys(files));

  const root = core.workspaces.folders(ANY_USER).installedSkills;
  const location = join(root, publisher, name);
  const folder = folderKey(core, location);
  const skillId = skillIdOf(core.workspaces, location);
  const draft = join(root, `.draft-${newId()}`);
  try {
    await writeFiles(draft, { ...files, "SKILL.md": content });
    return await transact(core, async (tx) => {
      await changeConfig(tx);
      return createOnce(tx, "installed_skills", request, {
        read: async () => skillId,
        async create(id) {
          if (existsSync(location)) throw conflict(`${publisher}/${name} is installed already. Delete it first.`);
          if (existsSync(join(root, publisher, "SKILL.md")))
            throw conflict(`owner: the skills folder holds a skill named ${publisher}. Choose another owner.`);
          // A skill that was removed by hand must not leave its variables to this one.
          await forgetSkillSettings(tx, folder);
          await tx.db.insertInto("installed_skills").values({ id, folder }).execute();
          await mkdir(dirname(location), { recursive: true });
          await rename(draft, location);
          return skillId;
        },
      });
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

export async function uninstallSkill(core: Core, location: string): Promise<void> {
  const trash = join(dirname(location), `.deleted-${newId()}`);
  await transact(core, async (tx) => {
    await changeConfig(tx);
    await forgetSkillSettings(tx, folderKey(core, location));
    await rename(location, trash).catch(ignoring("ENOENT"));
  });
  await rm(trash, { recursive: true, force: true });
}
