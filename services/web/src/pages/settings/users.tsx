import type { User, UserInput } from "@taskherd/contract/users";
import { KeyRound } from "lucide-react";
import type { ReactNode } from "react";
import { type Field, numberField } from "../../lib/fields.ts";
import { money, sentence } from "../../lib/format.ts";
import { api } from "../../lib/session.ts";
import { useUsers } from "../../lib/shared-data.ts";
import { Dialog, Opener } from "../../ui/dialog.tsx";
import { AddButton, EditButton } from "../../ui/edit-buttons.tsx";
import { Card } from "../../ui/layout.tsx";
import { actionsColumn, Stacked, Table } from "../../ui/table.tsx";
import { Keys } from "./keys.tsx";

const limit = (name: string, label: string): Field => numberField(`limits.${name}`, label, { placeholder: "No limit" });
const USER_FIELDS: Field[] = [
  { name: "name", label: "Name", required: true, half: true },
  { name: "role", label: "Role", options: ["member", "admin"], half: true },
  limit("max_cost_usd_per_day", "USD per day"),
  limit("max_cost_usd_per_month", "USD per month"),
  limit("max_running", "Tasks running at once"),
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
