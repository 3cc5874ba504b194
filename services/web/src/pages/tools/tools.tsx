import type { Tool } from "@taskherd/contract/tools";
import type { ReactNode } from "react";
import { everything, useData } from "../../lib/data.ts";
import { api, useViewer } from "../../lib/session.ts";
import { useQueryParams } from "../../lib/url.ts";
import { SearchBox, Toggle } from "../../ui/controls.tsx";
import { Card, Facts, Fold, Labelled, Page, Row, Tabs } from "../../ui/layout.tsx";
import { Clipped, Payload } from "../../ui/payload.tsx";
import { Loaded, NoMatches } from "../../ui/states.tsx";
import { Badge } from "../../ui/status.tsx";
import { saveSettings, useSettings } from "../settings/section.tsx";
import { SearchSettings } from "../settings/sections.tsx";
import { RecentCalls } from "./calls.tsx";
import { Skills } from "./skills.tsx";

const SWITCHES = [
  { key: "webFetch", name: "web_fetch", about: "Reads a public web page." },
  { key: "webSearch", name: "web_search", about: "Searches the web." },
] as const;
const APPROVALS = { true: "Needs approval", admin: "Needs an admin", conditional: "May need approval", false: "" };

function WebAccess(): ReactNode {
  return (
    <Card title="Web access">
      <Loaded from={useSettings()}>
        {({ builtinTools }) =>
          SWITCHES.map(({ key, name, about }) => (
            <Row key={key} className="flex-nowrap gap-3">
              <Toggle
                label={`Offer ${name}`}
                on={builtinTools[key].enabled}
                save={(enabled) => saveSettings({ builtinTools: { [key]: { enabled } } })}
              />
              <code className="text-xs font-semibold">{name}</code>
              <span className="text-muted">{about}</span>
            </Row>
          ))
        }
      </Loaded>
    </Card>
  );
}

function ToolRow({ tool }: { tool: Tool }): ReactNode {
  const approval = APPROVALS[`${tool.approval}`];
  const summary = (
    <>
      <code className="text-xs font-semibold text-ink wrap-anywhere">{tool.name}</code>
      <span className="ml-1 w-0 flex-1 truncate">{tool.description}</span>
      {approval && <Badge tone="warn">{approval}</Badge>}
    </>
  );
  return (
    <Fold summary={summary} className="px-4 py-2 not-first:border-t">
      <Clipped text={tool.description} />
      <Facts
        of={{
          Source: tool.source,
          "Offered in": tool.offered_in ?? "tasks, chat and workflows",
          Context: tool.context,
          "After a crash": tool.idempotent ? "Runs again" : "Never runs twice",
        }}
      />
      <RecentCalls name={tool.name} />
      <Labelled label="Input schema">
        <Payload value={tool.parameters} />
      </Labelled>
    </Fold>
  );
}

function ToolList(): ReactNode {
  const [{ q = "" }, setParams] = useQueryParams();
  const tools = useData(["still", "tools"], () => everything(api.tools.list()));
  const matches = tools.data?.filter(({ name, description }) =>
    `${name} ${description}`.toLowerCase().includes(q.trim().toLowerCase()),
  );
  return (
    <>
      {useViewer().isAdmin && (
        <>
          <WebAccess />
          <SearchSettings />
        </>
      )}
      <Card
        flush
        title="Every tool"
        actions={<SearchBox placeholder="Search tools" value={q} onChange={(q) => setParams({ q })} />}
      >
        <Loaded from={{ ...tools, data: matches }} empty={<NoMatches onClear={() => setParams({ q: undefined })} />}>
          {(all) => all.map((tool) => <ToolRow key={`${tool.context} ${tool.name}`} tool={tool} />)}
        </Loaded>
      </Card>
    </>
  );
}

export default function Tools(): ReactNode {
  return (
    <Page narrow title="Skills and tools">
      <Tabs base="/tools" tabs={{ Tools: <ToolList />, Skills: <Skills /> }} />
    </Page>
  );
}
