import { isUtf8 } from "node:buffer";
import type { FileHandle } from "node:fs/promises";
import { basename, dirname, relative, sep } from "node:path";
import { LIMITS } from "@taskherd/contract/limits";
import { invalid } from "@taskherd/core/errors";
import { readSkill, skillIdOf } from "@taskherd/core/skills/folders";
import { isWithin, type UserFolders } from "@taskherd/core/workspace/locate";
import type { Workspaces } from "@taskherd/core/workspace/workspaces";
import { type Action, action } from "@taskherd/engine/actions/action";
import { reply } from "@taskherd/engine/actions/results";
import { z } from "zod";
import { PAGE_SIZE, workspacePath as path } from "./common.ts";
import { applyEdits } from "./files-edit.ts";

export interface FileToolOptions {
  workspaces: Workspaces;
  onSkillLoaded?(userId: string, skillId: string): Promise<void>;
  onSkillWritten?(): Promise<void>;
}

const LONGEST_CHARACTER = 4;

/** Reads whole characters: both ends move forward to the next character's first byte. */
async function readPage(file: FileHandle, offset: number, limit: number): Promise<{ text: string; end: number }> {
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(limit + LONGEST_CHARACTER), position: offset });
  const boundary = (from: number): number => {
    let at = from;
    while (at < from + LONGEST_CHARACTER - 1 && (buffer.readUInt8(at) & 0xc0) === 0x80) at++;
    return Math.min(at, bytesRead);
  };
  const end = boundary(limit);
  return { text: buffer.toString("utf8", boundary(0), end), end: offset + end };
}

function skillFolderOf(file: string, { agentSkills, installedSkills }: UserFolders): string | undefined {
  const inside = (root: string): boolean => isWithin(root, file) && relative(root, file).includes(sep);
  return basename(file) === "SKILL.md" && [agentSkills, installedSkills].some(inside) ? dirname(file) : undefined;
}

const readFile = ({ workspaces, onSkillLoaded }: FileToolOptions): Action =>
  action({
    name: "read_file",
    description: "Read a text file. A long one comes in pages. Reading a skill's SKILL.md loads that skill.",
    schema: z.object({
      path,
      offset: z.int().min(0).default(0).describe("The byte to start at (not a line number)"),
      limit: z.int().min(1).optional().describe("How many bytes to read at most"),
    }),
    idempotent: true,
    async handler({ path, offset, limit = PAGE_SIZE }, { userId }) {
      const { handle, size, path: realPath } = await workspaces.open(userId, path);
      const page = await readPage(handle, offset, Math.min(limit, PAGE_SIZE)).finally(() => handle.close());
      if (offset > size) throw invalid(`offset ${offset} is past the end of "${path}", which has ${size} bytes.`);
      const more = page.end < size ? `\n\n[Cut at byte ${page.end} of ${size}. Read on with offset=${page.end}.]` : "";

      const folder = skillFolderOf(realPath, workspaces.folders(userId));
      if (!folder) return reply(page.text + more, { path, size });
      const skillId = skillIdOf(workspaces, folder);
      await onSkillLoaded?.(userId, skillId);
      const text = `Skill folder: ${folder}\n\n${page.text.replaceAll("{baseDir}", () => folder)}${more}`;
      return reply(text, { path, size, skillLoad: true, skillName: basename(folder), skillId });
    },
  });

/** For a SKILL.md, announces the change and tells the writer if the skill does not load. Otherwise gives "". */
async function skillNews(
  { workspaces, onSkillWritten }: FileToolOptions,
  userId: string,
  file: string,
): Promise<string> {
  const folder = skillFolderOf(file, workspaces.folders(userId));
  if (!folder) return "";
  await onSkillWritten?.();
  const problem = (await readSkill(workspaces, userId, folder, null))?.error;
  return problem ? ` The skill does not load: ${problem}` : "";
}

const writeFile = (options: FileToolOptions): Action =>
  action({
    name: "write_file",
    description: "Create or overwrite a file. Missing parent directories are made.",
    schema: z.object({ path, content: z.string() }),
    async handler({ path, content }, { userId }) {
      const { size, path: file } = await options.workspaces.write(userId, path, content);
      return reply(`Wrote ${size} bytes to ${path}.${await skillNews(options, userId, file)}`, { path, size });
    },
  });

const editFile = (options: FileToolOptions): Action =>
  action({
    name: "edit_file",
    description:
      "Replace exact passages in a text file. Each oldText must occur exactly once in the file as it is now, " +
      "and passages must not overlap. Either all edits apply or none.",
    schema: z.object({
      path,
      edits: z
        .array(z.object({ oldText: z.string(), newText: z.string() }))
        .min(1)
        .max(LIMITS.batchItems),
    }),
    async handler({ path, edits }, { userId, abortSignal }) {
      const { bytes } = await options.workspaces.read(userId, path);
      if (!isUtf8(bytes)) throw invalid(`"${path}" is not UTF-8 text, and editing it would damage it.`);
      const edited = applyEdits(bytes.toString(), edits);
      abortSignal.throwIfAborted();
      const { path: file } = await options.workspaces.write(userId, path, edited);
      const news = await skillNews(options, userId, file);
      const editsApplied = edits.length;
      return reply(`Made ${editsApplied} replacement${editsApplied > 1 ? "s" : ""} in ${path}.${news}`, {
        path,
        editsApplied,
      });
    },
  });

const listFiles = ({ workspaces }: FileToolOptions): Action =>
  action({
    name: "list_files",
    description: 'List the entries of one directory. Use "." for the workspace.',
    schema: z.object({ path }),
    idempotent: true,
    async handler({ path }, { userId }) {
      const entries = await workspaces.list(userId, path);
      const lines = entries.map(({ type, name }) => `[${type}] ${/\p{Cc}/u.test(name) ? JSON.stringify(name) : name}`);
      return reply(lines.join("\n") || "(empty directory)", { path, count: entries.length });
    },
  });

export const fileTools = (options: FileToolOptions): Action[] =>
  [readFile, writeFile, editFile, listFiles].map((make) => make(options));
