import cors from "@fastify/cors";
import type { App } from "./types.ts";

/** Register it before the key check: a preflight carries no key, and a page must be able to read a refusal. */
export async function allowOrigins(app: App, origins: string[]): Promise<void> {
  if (origins.length === 0) return;
  await app.register(cors, {
    origin: origins.includes("*") ? "*" : origins,
    methods: ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"],
    exposedHeaders: ["content-disposition", "retry-after"],
    maxAge: 600,
  });
}
