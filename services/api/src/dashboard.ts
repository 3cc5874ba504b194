import type { App } from "./types.ts";

export async function dashboardRoutes(_app: App, _folder: string): Promise<void> {}
