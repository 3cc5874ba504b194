import type { TelegramAccount, TelegramAccountPatch } from "@taskherd/contract/telegram";
import { Send } from "lucide-react";
import type { ReactNode } from "react";
import { usePages } from "../../lib/data.ts";
import { api } from "../../lib/session.ts";
import { useUserNames } from "../../lib/shared-data.ts";
import { FormButton } from "../../ui/dialog.tsx";
import { DeleteButton } from "../../ui/edit-buttons.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { Status } from "../../ui/status.tsx";
import { actionsColumn, Stacked, Table } from "../../ui/table.tsx";
import { Section } from "./section.tsx";

export function Telegram(): ReactNode {
  const accounts = usePages(["polled", "telegram"], (cursor) => api.telegramAccounts.list({ cursor }));
  const names = useUserNames();
  const actions = ({ id, name, status, user_id }: TelegramAccount): ReactNode => (
    <>
      <FormButton<TelegramAccountPatch>
        button={{ children: "Review" }}
        title={`Review ${name}`}
        about="An approved account acts as its user, with all of that user's tools."
        initial={{ status: status === "pending" ? "approved" : status, user_id }}
        fields={[
          { name: "status", label: "Status", options: ["approved", "rejected"], half: true },
          {
            name: "user_id",
            label: "Acts as",
            options: names,
            placeholder: "Choose a user",
            required: true,
            half: true,
            when: (texts) => texts.status === "approved",
          },
        ]}
        onSubmit={({ whole }) => api.telegramAccounts.update(id, whole)}
      />
      <DeleteButton what={name} run={() => api.telegramAccounts.delete(id)} />
    </>
  );
  return (
    <>
      <Section
        title="Bot"
        fields={[
          { name: "telegram.enabled", label: "Chat through Telegram", type: "switch" },
          { name: "telegram.botToken", label: "Bot token", type: "password", half: true, hint: "From @BotFather." },
          { name: "telegram.batchingDelayMs", label: "Milliseconds to merge messages", type: "number", half: true },
          {
            name: "telegram.replyInGroups",
            label: "Reply in groups",
            type: "switch",
            hint: "A group can then read what the agent says of a user's private history, memories and files.",
          },
        ]}
      />
      <Card flush title="Accounts">
        <Table
          from={accounts}
          rowKey={({ id }) => id}
          empty={
            <Empty icon={Send} title="Nobody has written to the bot">
              Whoever does appears here, and waits for your approval.
            </Empty>
          }
          columns={[
            {
              title: "Account",
              cell: ({ id, name, username }) => (
                <Stacked under={username ? `@${username} · ${id}` : id}>{name}</Stacked>
              ),
            },
            { title: "Acts as", from: "sm", cell: ({ user_id }) => (user_id ? (names[user_id] ?? user_id) : "–") },
            { title: "Status", width: 7, cell: ({ status }) => <Status of={status} /> },
            actionsColumn(9, actions),
          ]}
        />
      </Card>
    </>
  );
}
