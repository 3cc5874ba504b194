import type { ProviderInput } from "@taskherd/contract/providers";
import { Plug } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Field, numberField } from "../../lib/fields.ts";
import { duration } from "../../lib/format.ts";
import { api } from "../../lib/session.ts";
import { toast } from "../../lib/toast.ts";
import { Button, Writable } from "../../ui/button.tsx";
import { Dialog, Opener } from "../../ui/dialog.tsx";
import { Form } from "../../ui/form.tsx";
import { Row } from "../../ui/layout.tsx";

const PRESETS: Record<string, Partial<ProviderInput>> = {
  OpenAI: {
    id: "openai",
    protocol: "openai-responses",
    base_url: "https://api.openai.com/v1",
    default_model: "gpt-5.4-mini",
  },
  Anthropic: {
    id: "anthropic",
    protocol: "anthropic-messages",
    base_url: "https://api.anthropic.com",
    default_model: "claude-sonnet-4-6",
  },
  Ollama: { id: "ollama", protocol: "ollama", base_url: "http://127.0.0.1:11434" },
  Other: { protocol: "openai-chat" },
};
const PROTOCOLS = {
  "openai-chat": "OpenAI chat completions",
  "openai-responses": "OpenAI responses",
  "anthropic-messages": "Anthropic messages",
  ollama: "Ollama",
};

export const PROVIDER_FIELDS: Field[] = [
  {
    name: "api_key",
    label: "API key",
    type: "password",
    hint: "Stored encrypted, and never shown again. A local server may need none.",
  },
  { name: "base_url", label: "Base URL", required: true, half: true, placeholder: "http://127.0.0.1:8000/v1" },
  { name: "protocol", label: "Protocol", options: PROTOCOLS, half: true },
  { name: "default_model", label: "Default model", required: true, half: true },
  numberField("requests_per_minute", "Requests per minute", { placeholder: "No limit", advanced: true }),
  numberField("max_concurrency", "Requests at once", { placeholder: "No limit", advanced: true }),
  numberField("idle_timeout_seconds", "Seconds of silence before a retry", { advanced: true }),
];
const ID: Field = { name: "id", label: "Name", required: true, half: true, hint: "Tasks name a model as name:model." };

/** Makes one small model call. */
export async function testProvider(id: string): Promise<void> {
  const { ok, model, latency_ms, error } = await api.providers.test(id);
  if (!ok) throw new Error(`${model} did not answer: ${error}`);
  toast(`${model} answered in ${duration(latency_ms)}`);
}

/** A provider that fails its test is removed again, so that the form can be corrected and sent anew. */
async function connect(input: ProviderInput): Promise<void> {
  const { id } = await api.providers.create(input);
  await testProvider(id).catch(async (error: Error) => {
    await api.providers.delete(id);
    throw error;
  });
}

export function ConnectDialog({ onClose }: { onClose(): void }): ReactNode {
  const [preset, setPreset] = useState("OpenAI");
  return (
    <Dialog title="Connect a model" about="One small request checks the connection." onClose={onClose}>
      <Row>
        {Object.keys(PRESETS).map((name) => (
          <Button
            key={name}
            aria-pressed={name === preset}
            className="flex-1 aria-pressed:border-accent aria-pressed:text-accent"
            onClick={() => setPreset(name)}
          >
            {name}
          </Button>
        ))}
      </Row>
      <Form<ProviderInput>
        key={preset}
        fields={[...PROVIDER_FIELDS, ID]}
        initial={PRESETS[preset]}
        submit="Connect"
        onCancel={onClose}
        onSubmit={({ whole }) => connect(whole).then(onClose)}
      />
    </Dialog>
  );
}

export function ConnectButton(): ReactNode {
  return (
    <Writable>
      <Opener look="primary" icon={Plug} dialog={(close) => <ConnectDialog onClose={close} />}>
        Connect a model
      </Opener>
    </Writable>
  );
}
