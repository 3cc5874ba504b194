import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { queries } from "./lib/data.ts";
import { theme } from "./lib/preferences.ts";
import { signInCode, signInWithCode } from "./lib/session.ts";
import { App } from "./shell/app.tsx";
import "./styles.css";

function applyTheme(): void {
  document.documentElement.dataset.theme = theme.get();
}

async function start(): Promise<void> {
  applyTheme();
  addEventListener("storage", applyTheme);
  // A sign-in link pasted into an open tab changes only the hash.
  addEventListener("hashchange", () => signInCode() && location.reload());
  const code = signInCode();
  const linkError = code ? await signInWithCode(code).catch((error: Error) => error.message) : undefined;
  createRoot(document.getElementById("root") as HTMLElement).render(
    <QueryClientProvider client={queries}>
      <App linkError={linkError ?? undefined} />
    </QueryClientProvider>,
  );
}

void start();
