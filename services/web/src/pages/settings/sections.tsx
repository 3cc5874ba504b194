import type { ReactNode } from "react";
import { type Field, numberField, type Texts } from "../../lib/fields.ts";
import { LOCAL_ZONE, ZONES } from "../../lib/format.ts";
import { useModelNames, useProviders } from "../../lib/shared-data.ts";
import { Section } from "./section.tsx";

const onlyIf = (name: string, value: string, fields: Field[]): Field[] =>
  fields.map((field) => ({ ...field, when: (texts: Texts) => texts[name] === value && (field.when?.(texts) ?? true) }));

/** A switch, and the fields that matter only while it is on. */
const feature = (name: string, label: string, fields: Field[]): Field[] => [
  { name, label, type: "switch" },
  ...onlyIf(name, "true", fields),
];

function useProviderField(): (name: string, label: string, placeholder: string) => Field {
  const suggestions = [...(useProviders().data?.map(({ id }) => id) ?? []), ...useModelNames()];
  return (name, label, placeholder) => ({ name, label, placeholder, suggestions, half: true });
}

export function General(): ReactNode {
  return (
    <>
      <Section
        title="Time and language"
        fields={[
          {
            name: "timezone",
            label: "Time zone",
            suggestions: ZONES,
            half: true,
            hint: `For schedules and agents. This browser is in ${LOCAL_ZONE}.`,
          },
          { name: "language", label: "Language", half: true, hint: "The one that agents answer in." },
        ]}
      />
      <Section
        title="Retention"
        fields={[
          numberField("tasks.retentionDays", "Days to keep ended tasks", { hint: "0 keeps them for ever." }),
          numberField("uploads.retentionDays", "Days to keep files", { hint: "0 keeps them for ever." }),
        ]}
      />
    </>
  );
}

export function TaskDefaults(): ReactNode {
  const provider = useProviderField();
  const loops = "tasks.loopDetection";
  return (
    <>
      <Section
        title="Task defaults"
        fields={[
          provider("tasks.defaultProvider", "Model", "The first provider's default"),
          numberField("tasks.maxDurationMinutes", "Time limit in minutes"),
          {
            name: "tasks.telegramDelivery",
            label: "Send results to Telegram",
            options: ["always", "never"],
            half: true,
          },
          ...feature("tasks.statusUpdates.enabled", "Post progress to the chat", [
            numberField("tasks.statusUpdates.intervalMinutes", "Minutes between posts"),
          ]),
        ]}
      />
      <Section
        title="Loop detection"
        fields={[
          ...feature(`${loops}.enabled`, "Stop agents that go round in circles", [
            {
              name: `${loops}.method`,
              label: "Method",
              options: { systematic: "Systematic: fixed rules", smart: "Smart: a model judges" },
              half: true,
            },
            numberField(`${loops}.maxConsecutiveFailures`, "Failures in a row"),
            ...onlyIf(`${loops}.method`, "smart", [
              provider(`${loops}.smartProvider`, "Judging model", "None"),
              numberField(`${loops}.smartCheckInterval`, "Calls between checks"),
            ]),
          ]),
        ]}
      />
    </>
  );
}

export function ChatSettings(): ReactNode {
  const provider = useProviderField();
  return (
    <>
      <Section
        title="Chat"
        fields={[
          provider("chat.provider", "Model", "The default model"),
          numberField("sessionTimeoutMinutes", "Minutes of silence that end a conversation"),
          {
            name: "chat.tools",
            label: "Tools",
            type: "list",
            placeholder: "All",
            hint: "A short list helps a small model.",
          },
        ]}
      />
      <Section
        title="Memory"
        fields={[
          ...feature("factExtraction.enabled", "Remember facts when a conversation ends", [
            provider("factExtraction.providerId", "Model", "The chat's"),
            numberField("factExtraction.minSessionMessages", "Fewest messages"),
          ]),
        ]}
      />
      <Section
        title="Speech to text"
        fields={[
          ...feature("stt.enabled", "Transcribe voice notes", [
            {
              name: "stt.provider",
              label: "Service",
              options: { "whisper-url": "A Whisper server", openai: "OpenAI", ollama: "Ollama" },
              half: true,
            },
            ...onlyIf("stt.provider", "whisper-url", [{ name: "stt.whisperUrl", label: "Whisper URL", half: true }]),
            { ...provider("stt.providerId", "Provider", ""), when: (texts) => texts["stt.provider"] !== "whisper-url" },
            ...onlyIf("stt.provider", "openai", [{ name: "stt.openaiModel", label: "Model", half: true }]),
            ...onlyIf("stt.provider", "ollama", [
              { name: "stt.ollamaModel", label: "Model", placeholder: "whisper", half: true },
            ]),
            ...feature("stt.rewrite.enabled", "Tidy transcripts with a model", [
              provider("stt.rewrite.providerId", "Tidying model", "None"),
            ]),
          ]),
        ]}
      />
    </>
  );
}

export function SearchSettings(): ReactNode {
  const search = "builtinTools.webSearch";
  const backend = `${search}.provider`;
  return (
    <Section
      title="Web search"
      fields={[
        {
          name: backend,
          label: "Backend",
          options: { duckduckgo: "DuckDuckGo", brave: "Brave", searxng: "SearXNG" },
          half: true,
        },
        ...onlyIf(backend, "duckduckgo", [{ name: `${search}.duckduckgoUrl`, label: "URL", half: true }]),
        ...onlyIf(backend, "searxng", [{ name: `${search}.searxngUrl`, label: "URL", half: true, required: true }]),
        ...onlyIf(backend, "brave", [
          { name: `${search}.braveUrl`, label: "URL", half: true },
          { name: `${search}.braveSearchApiKey`, label: "API key", type: "password", required: true },
        ]),
      ]}
    />
  );
}
