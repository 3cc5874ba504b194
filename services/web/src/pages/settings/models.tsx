import type { ProviderModel, ProviderPatch, ProviderView } from "@taskherd/contract/providers";
import { Plug } from "lucide-react";
import type { ReactNode } from "react";
import { type Field, numberField } from "../../lib/fields.ts";
import { count, money } from "../../lib/format.ts";
import { api } from "../../lib/session.ts";
import { useProviders } from "../../lib/shared-data.ts";
import { ActionButton } from "../../ui/button.tsx";
import { Toggle } from "../../ui/controls.tsx";
import { AddButton, DeleteButton, EditButton } from "../../ui/edit-buttons.tsx";
import { Card, Row } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Badge } from "../../ui/status.tsx";
import { actionsColumn, Stacked, Table } from "../../ui/table.tsx";
import { ConnectButton, PROVIDER_FIELDS, testProvider } from "./connect.tsx";

const price = (name: string, label: string): Field => numberField(`price.${name}`, `${label}, USD per million tokens`);
const MODEL_FIELDS: Field[] = [
  { name: "id", label: "Model", required: true, half: true },
  numberField("context_window", "Context window in tokens"),
  { name: "description", label: "Description", hint: "Tells agents when to choose this model." },
  price("input", "Input"),
  price("output", "Output"),
  price("cached_input", "Cached input"),
  price("cache_write", "Cache write"),
];

function Provider({ provider }: { provider: ProviderView }): ReactNode {
  const { id, models = [], source } = provider;
  const isSaved = source === "saved";
  const update = (patch: ProviderPatch): Promise<unknown> => api.providers.update(id, patch);
  const remove = (): Promise<void> => api.providers.delete(id);
  const actions = (
    <>
      <Badge>{isSaved ? "Saved" : "Environment"}</Badge>
      <ActionButton run={() => testProvider(id)}>Test</ActionButton>
      <Toggle label={`Use ${id}`} on={provider.enabled} save={(enabled) => update({ enabled })} />
      <EditButton<ProviderPatch>
        title={`Edit ${id}`}
        about="An empty key keeps the stored one."
        fields={PROVIDER_FIELDS}
        initial={provider}
        onSubmit={({ changes }) => update(changes)}
      />
      {isSaved ? (
        <DeleteButton what={id} about="Tasks that use its models will fail." run={remove} />
      ) : (
        <DeleteButton verb="Reset" what={id} about="Drops what was saved on top of its variables." run={remove} />
      )}
    </>
  );
  const modelActions = (model: ProviderModel): ReactNode => (
    <>
      <EditButton<ProviderModel>
        title={`Edit ${model.id}`}
        fields={MODEL_FIELDS}
        initial={model}
        onSubmit={({ whole }) => update({ models: models.map((each) => (each === model ? whole : each)) })}
      />
      <DeleteButton what={model.id} run={() => update({ models: models.filter((each) => each !== model) })} />
    </>
  );
  return (
    <Card
      flush
      title={provider.name ?? id}
      about={
        <span className="wrap-anywhere">{`${provider.base_url} · ${provider.protocol} · ${provider.has_api_key ? "key stored" : "no key"}`}</span>
      }
      actions={actions}
    >
      {models.length > 0 && (
        <div className="border-b">
          <Table
            from={{ data: models }}
            rowKey={(model) => model.id}
            columns={[
              { title: "Model", cell: (model) => <Stacked under={model.description}>{model.id}</Stacked> },
              {
                title: "Window",
                width: 6,
                end: true,
                from: "sm",
                cell: (model) => (model.context_window ? count(model.context_window) : "–"),
              },
              {
                title: "In / out, per million",
                width: 10,
                end: true,
                from: "sm",
                cell: ({ price }) => (price ? `${money(price.input)} / ${money(price.output)}` : "–"),
              },
              actionsColumn(6, modelActions),
            ]}
          />
        </div>
      )}
      <Row className="justify-between px-4 py-3">
        <p className="min-w-0 text-muted wrap-anywhere">
          Default model: <span className="text-ink">{provider.default_model ?? models[0]?.id ?? "none"}</span>
        </p>
        <AddButton<ProviderModel>
          title="Add a model or price"
          fields={MODEL_FIELDS}
          onSubmit={({ whole }) => update({ models: [...models, whole] })}
        />
      </Row>
    </Card>
  );
}

export function Models(): ReactNode {
  const empty = (
    <Card flush>
      <Empty icon={Plug} title="No model is connected" action={<ConnectButton />}>
        Connect OpenAI, Anthropic, Ollama or any compatible server.
      </Empty>
    </Card>
  );
  return (
    <Loaded from={useProviders()} empty={empty}>
      {(providers) => (
        <>
          {providers.map((provider) => (
            <Provider key={provider.id} provider={provider} />
          ))}
          <Row>
            <ConnectButton />
          </Row>
        </>
      )}
    </Loaded>
  );
}
