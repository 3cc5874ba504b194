import type { ApiKey, KeyInput, NewKey, User } from "@taskherd/contract/users";
import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";
import { usePages } from "../../lib/data.ts";
import type { Field } from "../../lib/fields.ts";
import { sentence } from "../../lib/format.ts";
import { apiKeyId } from "../../lib/preferences.ts";
import { api } from "../../lib/session.ts";
import { Writable } from "../../ui/button.tsx";
import { DeleteButton } from "../../ui/edit-buttons.tsx";
import { Form } from "../../ui/form.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { Notice } from "../../ui/status.tsx";
import { actionsColumn, Stacked, Table } from "../../ui/table.tsx";
import { Copyable, Time } from "../../ui/values.tsx";

const KEY_FIELDS: Field[] = [
  { name: "name", label: "Name of a new key", half: true },
  { name: "scope", label: "Scope", options: { full: "Full", read: "Read only", metrics: "Metrics only" }, half: true },
];

export function Keys({ user }: { user: User }): ReactNode {
  const keys = usePages(["still", "keys", user.id], (cursor) => api.keys.list(user.id, { cursor }));
  const [made, setMade] = useState<NewKey>();
  return (
    <>
      <Card flush>
        <Table<ApiKey>
          from={keys}
          rowKey={({ id }) => id}
          empty={<Empty icon={KeyRound} title="No keys" />}
          columns={[
            {
              title: "Key",
              cell: ({ id, name, scope }) => (
                <Stacked under={`${sentence(scope)}${id === apiKeyId.get() ? " · this browser" : ""}`}>
                  {name ?? "Unnamed"}
                </Stacked>
              ),
            },
            { title: "Created", width: 6.5, end: true, cell: (key) => <Time at={key.created_at} /> },
            actionsColumn(4, (key) => (
              <DeleteButton
                verb="Revoke"
                what={key.name ?? "this key"}
                about="Whatever uses it stops working."
                run={() => api.keys.revoke(user.id, key.id)}
              />
            )),
          ]}
        />
      </Card>
      {made && (
        <Notice tone="good">
          Copy this key now. It is shown only once.
          <br />
          <Copyable text={made.key} what="the key" />
        </Notice>
      )}
      <Writable>
        <Form<KeyInput>
          fields={KEY_FIELDS}
          initial={{ scope: "full" }}
          submit="Create key"
          onSubmit={async ({ whole }) => setMade(await api.keys.create(user.id, whole))}
        />
      </Writable>
    </>
  );
}
