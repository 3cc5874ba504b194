import { ResponseError } from "@taskherd/contract/client";
import { Compass } from "lucide-react";
import type { ReactNode } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Route, Switch, useLocation } from "wouter";
import { useData } from "../lib/data.ts";
import { apiKey } from "../lib/preferences.ts";
import { api, MeContext } from "../lib/session.ts";
import { Button } from "../ui/button.tsx";
import { Page } from "../ui/layout.tsx";
import { onDemand } from "../ui/on-demand.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Notice } from "../ui/status.tsx";
import { Shortcuts } from "./shortcuts.tsx";
import { Sidebar } from "./sidebar.tsx";
import { SignIn } from "./sign-in.tsx";
import { Toasts } from "./toasts.tsx";

const ROUTES = Object.entries({
  "/": onDemand(() => import("../pages/overview/overview.tsx")),
  "/tasks": onDemand(() => import("../pages/tasks/tasks.tsx")),
  "/tasks/:id": onDemand(() => import("../pages/task/task.tsx")),
  "/inbox": onDemand(() => import("../pages/inbox.tsx")),
  "/chat/:id?": onDemand(() => import("../pages/chat/chat.tsx")),
  "/schedules/:tab?": onDemand(() => import("../pages/schedules/schedules.tsx")),
  "/workers": onDemand(() => import("../pages/workers.tsx")),
  "/memory": onDemand(() => import("../pages/memory.tsx")),
  "/tools/:tab?": onDemand(() => import("../pages/tools/tools.tsx")),
  "/settings/:tab?": onDemand(() => import("../pages/settings/settings.tsx")),
});

function Crashed({ error }: { error: unknown }): ReactNode {
  return (
    <Page title="This page could not be shown">
      <Notice action={<Button onClick={() => location.reload()}>Reload</Button>}>{String(error)}</Notice>
    </Page>
  );
}

function Pages(): ReactNode {
  const [path] = useLocation();
  return (
    <ErrorBoundary FallbackComponent={Crashed} resetKeys={[path]}>
      <Switch>
        {ROUTES.map(([pattern, page]) => (
          <Route key={pattern} path={pattern} component={page} />
        ))}
        <Page title="Not found">
          <Empty icon={Compass} title="There is no page at this address" />
        </Page>
      </Switch>
    </ErrorBoundary>
  );
}

export function App({ linkError }: { linkError?: string }): ReactNode {
  const key = apiKey.use();
  const me = useData(["still", "me", key], () => api.me(), { enabled: key !== "" });
  const refused = me.error instanceof ResponseError && [401, 403].includes(me.error.status);
  if (!key || refused) return <SignIn problem={linkError ?? (refused ? "Your key no longer works." : undefined)} />;
  const shell = (
    <MeContext value={me.data ?? null}>
      <a href="#main" className="panel fixed top-2 left-2 z-50 p-2 not-focus:sr-only">
        Skip to the content
      </a>
      <div className="flex min-h-dvh max-md:flex-col">
        <Sidebar />
        <main id="main" className="flex min-w-0 flex-1 flex-col">
          <Pages />
        </main>
      </div>
      <Shortcuts />
      <Toasts />
    </MeContext>
  );
  return me.data ? shell : <Loaded from={me}>{() => null}</Loaded>;
}
