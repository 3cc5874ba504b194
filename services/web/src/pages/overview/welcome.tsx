import { Play, Plug } from "lucide-react";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api, useViewer } from "../../lib/session.ts";
import { DEMO_MODEL } from "../../lib/shared-data.ts";
import { taskUrl } from "../../lib/url.ts";
import { ActionButton, Button } from "../../ui/button.tsx";
import { Row } from "../../ui/layout.tsx";
import { ConnectDialog } from "../settings/connect.tsx";

async function startDemo(): Promise<void> {
  navigate(taskUrl((await api.tasks.create({ name: "The tour", prompt: "Show me what a task can do." })).id));
}

/** Shown until a model is connected. */
export function Welcome({ model }: { model: string | null }): ReactNode {
  const { isAdmin, canWrite } = useViewer();
  const [connecting, setConnecting] = useState(false);
  // A provider counts as connected while it is being tested, and the form must outlast a test that fails.
  if (model && model !== DEMO_MODEL && !connecting) return null;
  return (
    <section className="panel space-y-3 border-accent/30 bg-linear-to-br from-accent/10 to-transparent p-6">
      <h2 className="text-lg font-semibold tracking-tight">Welcome to taskherd</h2>
      <p className="max-w-2xl text-muted">
        Agents need a model: OpenAI, Anthropic, Ollama or any compatible server.{" "}
        {!isAdmin && "Ask an admin to connect one. "}
        {model && "Until then you can try the demo, a short script that calls real tools and asks you a question."}
      </p>
      <Row>
        {isAdmin && canWrite && (
          <Button look="primary" icon={Plug} onClick={() => setConnecting(true)}>
            Connect a model
          </Button>
        )}
        {model && (
          <ActionButton icon={Play} run={startDemo}>
            Try the demo
          </ActionButton>
        )}
      </Row>
      {connecting && <ConnectDialog onClose={() => setConnecting(false)} />}
    </section>
  );
}
