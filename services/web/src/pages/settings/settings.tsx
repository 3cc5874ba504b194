import type { ReactNode } from "react";
import { sentence } from "../../lib/format.ts";
import { theme } from "../../lib/preferences.ts";
import { useViewer } from "../../lib/session.ts";
import { Writable } from "../../ui/button.tsx";
import { Select } from "../../ui/controls.tsx";
import { Card, Fold, Page, Row, Tabs } from "../../ui/layout.tsx";
import { Badge } from "../../ui/status.tsx";
import { Stacked, Table } from "../../ui/table.tsx";
import { McpServers } from "./mcp.tsx";
import { Models } from "./models.tsx";
import { Secrets, WebhookSecret } from "./secrets.tsx";
import { useSources } from "./section.tsx";
import { ChatSettings, General, TaskDefaults } from "./sections.tsx";
import { Telegram } from "./telegram.tsx";
import { Users } from "./users.tsx";

function Appearance(): ReactNode {
  return (
    <Card title="This browser">
      <Row className="justify-between">
        <label htmlFor="theme" className="font-medium">
          Theme
        </label>
        <Select id="theme" options={["system", "light", "dark"]} value={theme.use()} onChange={theme.set} />
      </Row>
    </Card>
  );
}

function Environment(): ReactNode {
  const sources = useSources();
  return (
    <Card flush title="Environment variables" about="Read when the process starts. Changing one needs a restart.">
      <Table
        from={{ ...sources, data: sources.data?.environment }}
        rowKey={({ name }) => name}
        columns={[
          {
            title: "Variable",
            cell: ({ name, value }) => (
              <Stacked under={<span title={value}>{value || "Not set"}</span>}>
                <code className="text-xs">{name}</code>
              </Stacked>
            ),
          },
          {
            title: "Source",
            width: 8,
            end: true,
            cell: ({ source }) => <Badge tone={source === "default" ? "muted" : "accent"}>{sentence(source)}</Badge>,
          },
        ]}
      />
    </Card>
  );
}

const SECRETS = (
  <>
    <Secrets />
    <Writable>
      <Card>
        <Fold summary="The secret that signs your webhooks">
          <WebhookSecret />
        </Fold>
      </Card>
    </Writable>
  </>
);
const FOR_MEMBERS = { General: <Appearance />, Secrets: SECRETS };
const FOR_ADMINS = {
  Models: <Models />,
  General: (
    <>
      <General />
      <Appearance />
    </>
  ),
  Tasks: <TaskDefaults />,
  Chat: <ChatSettings />,
  Telegram: <Telegram />,
  MCP: <McpServers />,
  Users: <Users />,
  Secrets: SECRETS,
  Environment: <Environment />,
};

export default function Settings(): ReactNode {
  return (
    <Page narrow title="Settings" about="What you save here applies with no restart.">
      <Tabs base="/settings" tabs={useViewer().isAdmin ? FOR_ADMINS : FOR_MEMBERS} />
    </Page>
  );
}
