import type { ApiKey, KeyInput, NewKey, User, UserInput } from "@taskherd/contract/users";
import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";
import { usePages } from "../../lib/data.ts";
import type { Field } from "../../lib/fields.ts";
import { money, sentence } from "../../lib/format.ts";
import { apiKeyId } from "../../lib/preferences.ts";
import { api } from "../../lib/session.ts";
import { useUsers } from "../../lib/shared-data.ts";
import { Writable } from "../../ui/button.tsx";
import { Dialog, Opener } from "../../ui/dialog.tsx";
import { AddButton, DeleteButton, EditButton } from "../../ui/edit-buttons.tsx";
import { Form } from "../../ui/form.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { Notice } from "../../ui/status.tsx";
import { actionsColumn, Stacked, Table } from "../../ui/table.tsx";
import { Copyable, Time } from "../../ui/values.tsx";

const limit = (name: string, label: string): Field => ({
  name: `limits.${name}`,
  label,
  type: "number",
  placeholder: "No limit",
  half: true,
});
const USER_FIELDS: Field[] = [
  { name: "name", label: "Name", required: true, half: true },
  { name: "role", label: "Role", options: ["member", "admin"], half: true },
  limit("max_cost_usd_per_day", "USD per day"),
  limit("max_cost_usd_per_month", "USD per month"),
  limit("max_running", "Tasks running at once"),
];
const KEY_FIELDS: Field[] = [
  { name: "name", label: "Name of a new key", half: true },
  { name: "scope", label: "Scope", options: { full: "Full", read: "Read only", metrics: "Metrics only" }, half: true },
];

function limitsOf({
  limits: { max_running: running, max_cost_usd_per_day: day, max_cost_usd_per_month: month },
}: User): string {
  return (
    [day && `${money(day)} a day`, month && `${money(month)} a month`, running && `${running} at once`]
      .filter(Boolean)
      .join(", ") || "–"
  );
}

function Keys({ user }: { user: User }): ReactNode {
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

function actions(user: User): ReactNode {
  return (
    <>
      <Opener
        icon={KeyRound}
        dialog={(close) => (
          <Dialog title={`API keys of ${user.name}`} onClose={close}>
            <Keys user={user} />
          </Dialog>
        )}
      >
        Keys
      </Opener>
      <EditButton<UserInput>
        title={`Edit ${user.name}`}
        fields={USER_FIELDS}
        initial={user}
        onSubmit={({ changes }) => api.users.update(user.id, changes)}
      />
    </>
  );
}

export function Users(): ReactNode {
  return (
    <Card
      flush
      title="Users and API keys"
      actions={
        <AddButton<UserInput>
          title="Add a user"
          fields={USER_FIELDS}
          initial={{ role: "member" }}
          onSubmit={({ whole }) => api.users.create(whole)}
        />
      }
    >
      <Table
        from={useUsers()}
        rowKey={({ id }) => id}
        columns={[
          {
            title: "User",
            cell: ({ id, name, role }) => (
              <Stacked
                under={
                  <>
                    {sentence(role)} · <span className="select-all">{id}</span>
                  </>
                }
              >
                {name}
              </Stacked>
            ),
          },
          { title: "Limits", width: 14, from: "lg", cell: limitsOf },
          actionsColumn(9, actions),
        ]}
      />
    </Card>
  );
}
