import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { lstat, rename, rm } from "node:fs/promises";
import { tooLarge } from "../errors.ts";
import { type Folder, handOver, ignoring } from "./folder.ts";

export type Content = string | Uint8Array | AsyncIterable<Uint8Array>;

/** Readers see the old file or the whole new one, which is on disk when this returns its size. */
export async function writeAtomically(
  folder: Folder,
  name: string,
  content: Content,
  maxBytes: number,
): Promise<number> {
  const draft = `.taskherd-${randomUUID()}.tmp`;
  const chunks = typeof content === "string" || content instanceof Uint8Array ? [content] : content;
  const previous = await lstat(folder.at(name)).catch(ignoring("ENOENT"));
  const file = await folder.openEntry(draft, constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL);
  try {
    if (previous?.isFile()) await file.chmod(previous.mode & 0o777);
    await handOver(file);
    let size = 0;
    for await (const chunk of chunks) {
      size += Buffer.byteLength(chunk);
      if (size > maxBytes) throw tooLarge(`The content is over the limit of ${maxBytes} bytes.`);
      await file.writeFile(chunk);
    }
    await file.sync();
    await rename(folder.at(draft), folder.at(name));
    await folder.handle.sync();
    return size;
  } catch (error) {
    await rm(folder.at(draft), { force: true });
    throw error;
  } finally {
    await file.close();
  }
}
