import type { Secret } from "@taskherd/contract/users";
import { LockKeyhole } from "lucide-react";
import type { ReactNode } from "react";
import { useData, usePages } from "../../lib/data.ts";
import type { Field } from "../../lib/fields.ts";
import { api } from "../../lib/session.ts";
import { AddButton, DeleteButton, EditButton } from "../../ui/edit-buttons.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { actionsColumn, Table } from "../../ui/table.tsx";
import { Copyable, Time } from "../../ui/values.tsx";

type Entry = { name: string; value: string };

const NAME: Field = { name: "name", label: "Name", required: true, placeholder: "GITHUB_TOKEN" };
// A text area, because a single line would drop the line breaks of a pasted private key.
const VALUE: Field = { name: "value", label: "Value", type: "code", rows: 2, required: true };
const save = ({ whole }: { whole: Entry }): Promise<unknown> => api.secrets.set(whole.name, whole.value.trim());

export function WebhookSecret(): ReactNode {
  const secret = useData(["still", "webhook-secret"], () => api.webhookSecret());
  return <Loaded from={secret}>{({ secret }) => <Copyable text={secret} what="the secret" />}</Loaded>;
}

export function Secrets(): ReactNode {
  const secrets = usePages(["still", "secrets"], (cursor) => api.secrets.list({ cursor }));
  return (
    <Card
      flush
      title="Your secrets"
      about="They can be replaced, but never read back."
      actions={<AddButton<Entry> title="Add a secret" fields={[NAME, VALUE]} onSubmit={save} />}
    >
      <Table<Secret>
        from={secrets}
        rowKey={({ name }) => name}
        empty={
          <Empty icon={LockKeyhole} title="No secrets">
            Store a token here for your tasks' tools, and keep it out of prompts.
          </Empty>
        }
        columns={[
          { title: "Name", cell: ({ name }) => <code className="text-xs">{name}</code> },
          { title: "Changed", width: 6.5, end: true, cell: (secret) => <Time at={secret.updated_at} /> },
          actionsColumn(6, ({ name }) => (
            <>
              <EditButton<Entry> title={`Replace ${name}`} fields={[VALUE]} initial={{ name }} onSubmit={save} />
              <DeleteButton what={name} run={() => api.secrets.delete(name)} />
            </>
          )),
        ]}
      />
    </Card>
  );
}
