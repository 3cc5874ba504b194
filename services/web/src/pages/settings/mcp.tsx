import type { McpServer } from "@taskherd/contract/settings";
import { Cable } from "lucide-react";
import type { ReactNode } from "react";
import { type Field, isTree, type Texts } from "../../lib/fields.ts";
import { AddButton, DeleteButton, EditButton } from "../../ui/edit-buttons.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { Badge } from "../../ui/status.tsx";
import { actionsColumn, Stacked, Table } from "../../ui/table.tsx";
import { saveSettings, useSettings } from "./section.tsx";

const isRemote = (texts: Texts): boolean => texts.transport === "url";
const isLocal = (texts: Texts): boolean => !isRemote(texts);
const FIELDS: Field[] = [
  { name: "transport", label: "Reached by", options: { url: "A URL", command: "A local command" }, half: true },
  { name: "server.url", label: "URL", required: true, when: isRemote },
  {
    name: "server.headers",
    label: "Headers",
    type: "json",
    placeholder: '{"Authorization": "Bearer …"}',
    when: isRemote,
  },
  {
    name: "server.command",
    label: "Command",
    required: true,
    hint: "It runs on each worker, outside the sandbox.",
    when: isLocal,
  },
  { name: "server.args", label: "Arguments, one per line", type: "lines", when: isLocal },
  { name: "server.env", label: "Environment", type: "json", when: isLocal },
  { name: "server.approval", label: "Every call needs approval", type: "switch" },
];
const NEW_FIELDS: Field[] = [{ name: "name", label: "Name", required: true, half: true }, ...FIELDS];

/** A patch merges deeply, so it must name with null what the edit left out. */
function replacing(old: unknown, next: unknown): unknown {
  if (!isTree(old) || !isTree(next)) return next ?? null;
  return Object.fromEntries(Object.keys({ ...old, ...next }).map((key) => [key, replacing(old[key], next[key])]));
}

type Entry = { name: string; server?: McpServer };

export function McpServers(): ReactNode {
  const settings = useSettings();
  const servers = settings.data?.mcpServers;
  const save = ({ name, server }: Entry): Promise<void> =>
    saveSettings({ mcpServers: { [name]: replacing(servers?.[name], server) as McpServer | null } });
  const add = (entry: Entry): Promise<void> => {
    if (Object.hasOwn(servers ?? {}, entry.name)) throw new Error(`There is already a server named ${entry.name}.`);
    return save(entry);
  };
  return (
    <Card
      flush
      title="MCP servers"
      actions={
        <AddButton<Entry>
          title="Add a server"
          fields={NEW_FIELDS}
          initial={{ transport: "url" }}
          onSubmit={({ whole }) => add(whole)}
        />
      }
    >
      <Table<[string, McpServer]>
        from={{ ...settings, data: servers && Object.entries(servers) }}
        rowKey={([name]) => name}
        empty={
          <Empty icon={Cable} title="No MCP servers">
            Add one, and agents can call its tools.
          </Empty>
        }
        columns={[
          {
            title: "Server",
            cell: ([name, server]) => (
              <Stacked under={"url" in server ? server.url : [server.command, ...(server.args ?? [])].join(" ")}>
                {name}
              </Stacked>
            ),
          },
          {
            title: "Approval",
            width: 9,
            from: "sm",
            cell: ([, server]) => (server.approval ? <Badge tone="warn">Needs approval</Badge> : "–"),
          },
          actionsColumn(6, ([name, server]) => (
            <>
              <EditButton<Entry>
                title={`Edit ${name}`}
                fields={FIELDS}
                initial={{ name, server, transport: "url" in server ? "url" : "command" }}
                onSubmit={({ whole }) => save(whole)}
              />
              <DeleteButton what={name} run={() => save({ name })} />
            </>
          )),
        ]}
      />
    </Card>
  );
}
