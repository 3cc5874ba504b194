import type { Readable } from "node:stream";
import type { FastifyReply } from "fastify";
import mime from "mime";

const encoded = (name: string): string =>
  encodeURIComponent(Buffer.from(name).toString()).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);

/** A model may have written the file, so a browser must never run it as a page of this origin. */
export function sendFile(
  reply: FastifyReply,
  file: { name: string; size: number; stream: Readable; mime_type?: string },
): FastifyReply {
  const plainName = file.name.replace(/[^\w .-]/g, "_");
  return reply
    .type(file.mime_type ?? mime.getType(file.name) ?? "application/octet-stream")
    .header("content-length", file.size)
    .header("content-disposition", `attachment; filename="${plainName}"; filename*=UTF-8''${encoded(file.name)}`)
    .header("content-security-policy", "sandbox; default-src 'none'")
    .header("x-content-type-options", "nosniff")
    .send(file.stream);
}
