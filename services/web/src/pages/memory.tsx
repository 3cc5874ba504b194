import type { Memory as Fact, MemoryPatch } from "@taskherd/contract/memory";
import { Brain } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { calm, usePages } from "../lib/data.ts";
import { api, useViewer } from "../lib/session.ts";
import { useQueryParams } from "../lib/url.ts";
import { SearchBox } from "../ui/controls.tsx";
import { DeleteButton, EditButton } from "../ui/edit-buttons.tsx";
import { Card, Page, Row } from "../ui/layout.tsx";
import { Empty, NoMatches } from "../ui/states.tsx";
import { actionsColumn, type Column, Table } from "../ui/table.tsx";
import { Time } from "../ui/values.tsx";

const COLUMNS: Column<Fact>[] = [
  { title: "Fact", cell: ({ content }) => <p className="line-clamp-4 whitespace-normal wrap-anywhere">{content}</p> },
  {
    title: "From",
    width: 7,
    from: "sm",
    cell: ({ session_id: id }) =>
      id ? (
        <Link href={`/chat/${id}`} className="link">
          Conversation
        </Link>
      ) : (
        "–"
      ),
  },
  { title: "Learned", width: 6, end: true, from: "sm", cell: (fact) => <Time at={fact.created_at} /> },
  actionsColumn(6, ({ id, content }) => (
    <>
      <EditButton<MemoryPatch>
        title="Edit this fact"
        fields={[{ name: "content", label: "Fact", type: "prose", required: true }]}
        initial={{ content }}
        onSubmit={({ whole }) => api.memories.update(id, whole)}
      />
      <DeleteButton what="this fact" about={content} run={() => api.memories.delete(id)} />
    </>
  )),
];

export default function Memory(): ReactNode {
  const [{ q, session_id }, setParams] = useQueryParams();
  const query = { ...useViewer().whose, q, session_id };
  const facts = usePages(["polled", "memories", query], (cursor) => api.memories.list({ ...query, cursor }), calm);
  const empty =
    q || session_id ? (
      <NoMatches onClear={() => navigate("/memory")} />
    ) : (
      <Empty
        icon={Brain}
        title="Nothing is remembered yet"
        action={
          <Link href="/chat" className="link">
            Start a conversation
          </Link>
        }
      >
        When a conversation ends, its lasting facts and preferences are kept here.
      </Empty>
    );
  return (
    <Page
      narrow
      title="Memory"
      about={session_id ? "What one conversation left." : "What agents can look up about you."}
    >
      <Row>
        <SearchBox placeholder="Search facts" value={q ?? ""} onChange={(q) => setParams({ q })} />
      </Row>
      <Card flush>
        <Table from={facts} columns={COLUMNS} rowKey={({ id }) => id} empty={empty} />
      </Card>
    </Page>
  );
}
