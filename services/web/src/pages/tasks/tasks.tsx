import type { Task, TaskFilter, TaskListQuery } from "@taskherd/contract/tasks";
import { ListChecks, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { calm, useData } from "../../lib/data.ts";
import { titleOf } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { type Params, useQueryParams } from "../../lib/url.ts";
import { Button, Writable } from "../../ui/button.tsx";
import { Card, Page, Row } from "../../ui/layout.tsx";
import { Empty, NoMatches } from "../../ui/states.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { BulkButtons } from "./bulk.tsx";
import { TASK_COLUMNS } from "./columns.tsx";
import { Filters, filterOf, StatusTabs } from "./filters.tsx";
import { TaskDialog } from "./task-form.tsx";

interface Selection {
  /** The address that it was made at. Any other starts afresh. */
  view: string;
  /** The rows stand still while some are ticked. */
  rows: Task[];
  ids: string[];
  everyMatch?: boolean;
}

function tickColumn(rows: Task[], ids: string[], tick: (ids: string[]) => void): Column<Task> {
  const box = (label: string, checked: boolean, next: string[]): ReactNode => (
    <input type="checkbox" className="block size-4" aria-label={label} checked={checked} onChange={() => tick(next)} />
  );
  const all = ids.length === rows.length;
  return {
    title: "Select",
    width: 2.5,
    head: box("Select this page", all, all ? [] : rows.map(({ id }) => id)),
    cell: (task) => {
      const ticked = ids.includes(task.id);
      return box(`Select ${titleOf(task)}`, ticked, ticked ? ids.filter((id) => id !== task.id) : [...ids, task.id]);
    },
  };
}

function TaskList({ params, newButton }: { params: Params; newButton: ReactNode }): ReactNode {
  const { whose, canWrite } = useViewer();
  const [, setParams] = useQueryParams();
  const filter = filterOf(params);
  const query = { ...whose, ...filter, order: params.order, cursor: params.cursor } as Partial<TaskListQuery>;
  const page = useData(["tasks", "page", query], () => api.tasks.list(query), calm);
  const view = JSON.stringify(query);
  const [kept, select] = useState<Selection>();
  const selection = kept?.view === view && kept.ids.length > 0 ? kept : undefined;
  const rows = selection?.rows ?? page.data?.data;
  const ids = selection?.ids ?? [];
  const ticks = canWrite && rows ? [tickColumn(rows, ids, (next) => select({ view, rows, ids: next }))] : [];
  const next = page.data?.next_cursor;
  const empty =
    Object.keys(filter).length > 0 || params.cursor ? (
      <NoMatches onClear={() => navigate("/tasks")} />
    ) : (
      <Empty icon={ListChecks} title="No tasks yet" action={newButton}>
        A task is a prompt that an agent works on in the background. Start one here, from chat, or through the API.
      </Empty>
    );
  return (
    <>
      <Card flush>
        <Table
          from={{ ...page, data: rows }}
          columns={[...ticks, ...TASK_COLUMNS]}
          rowKey={(task) => task.id}
          empty={empty}
        />
      </Card>
      <Row className="justify-end empty:hidden">
        {params.cursor && (
          <Button onClick={() => setParams({ cursor: undefined }, { replace: false })}>First page</Button>
        )}
        {next && <Button onClick={() => setParams({ cursor: next }, { replace: false })}>Next page</Button>}
      </Row>
      {selection && !page.error && (
        <Row className="panel sticky bottom-4 mx-auto justify-center border-accent/50 px-4 py-2 shadow-lg">
          <span className="font-medium">{selection.everyMatch ? "Every match" : ids.length} selected</span>
          {!selection.everyMatch && (next || params.cursor) && (
            <Button
              look="quiet"
              onClick={() => select({ ...selection, ids: selection.rows.map(({ id }) => id), everyMatch: true })}
            >
              Select every match
            </Button>
          )}
          <BulkButtons
            filter={(selection.everyMatch ? filter : { kind: filter.kind, ids }) as TaskFilter}
            onDone={() => select(undefined)}
          />
          <Button look="quiet" onClick={() => select(undefined)}>
            Clear
          </Button>
        </Row>
      )}
    </>
  );
}

export default function Tasks(): ReactNode {
  const [params, setParams] = useQueryParams();
  const newButton = (
    <Writable>
      <Button look="primary" icon={Plus} onClick={() => setParams({ new: "1", cursor: params.cursor })}>
        New task
      </Button>
    </Writable>
  );
  return (
    <Page title="Tasks" actions={newButton}>
      <StatusTabs />
      <Filters />
      <TaskList params={params} newButton={newButton} />
      <Writable>
        {params.new && (
          <TaskDialog title="New task" onClose={() => setParams({ new: undefined, cursor: params.cursor })} />
        )}
      </Writable>
    </Page>
  );
}
