import { join } from "node:path";
import staticFiles from "@fastify/static";
import type { App } from "./types.ts";

// Prompts and results come from anyone, so a page may load nothing, and send nothing, outside this server.
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "font", "connect"].map((kind) => `${kind}-src 'self'`),
  "img-src 'self' blob:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};

/** Any other address stays an API error, so that a mistyped route is not answered with a page. */
const SECTIONS = ["tasks", "inbox", "chat", "schedules", "workers", "memory", "tools", "settings"];
const PAGES = ["/", ...SECTIONS.flatMap((section) => [`/${section}`, `/${section}/:part`])];
const OPEN = { config: { access: "open" }, schema: { hide: true } } as const;
const FOREVER = { maxAge: "1y", immutable: true };

export async function dashboardRoutes(api: App, folder: string): Promise<void> {
  await api.register(async (app) => {
    await app.register(staticFiles, { root: folder, serve: false, preCompressed: true });
    app.addHook("onRequest", async (_request, reply) => void reply.headers(HEADERS).header("vary", "accept-encoding"));
    for (const page of PAGES) app.get(page, OPEN, (_request, reply) => reply.sendFile("index.html"));
    app.get("/logo.svg", OPEN, (_request, reply) => reply.sendFile("logo.svg"));
    // These names hold a hash of their content.
    app.get<{ Params: { name: string } }>("/assets/:name", OPEN, (request, reply) =>
      reply.sendFile(request.params.name, join(folder, "assets"), FOREVER),
    );
  });
}
