import type { TaskFilter, TaskStatus } from "@taskherd/contract/tasks";
import clsx from "clsx";
import { SlidersHorizontal, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { localTime } from "../../lib/fields.ts";
import { count, sentence } from "../../lib/format.ts";
import { useModelNames, useQueues, useTaskStats } from "../../lib/shared-data.ts";
import { type Params, useQueryParams } from "../../lib/url.ts";
import { Button } from "../../ui/button.tsx";
import { LazyInput, SearchBox, Select } from "../../ui/controls.tsx";
import { Row } from "../../ui/layout.tsx";

const STATUSES: TaskStatus[] = ["queued", "running", "paused", "waiting", "completed", "failed", "cancelled"];
const KINDS = { agent: "Agents", workflow: "Workflows", chat: "Chat turns", extraction: "Memory extraction" };
const PLAIN = ["q", "status"];

/** The API reads the same names as the address, and it names any filter that it cannot read. */
export const filterOf = ({ new: _new, order: _order, cursor: _cursor, ...filter }: Params): Params => filter;

export function StatusTabs(): ReactNode {
  const [params, setParams] = useQueryParams();
  const { status: chosen, ...others } = filterOf(params);
  const stats = useTaskStats(others as TaskFilter).data;
  return (
    <div className="-m-1 flex gap-1 overflow-x-auto p-1">
      {[undefined, ...STATUSES].map((status) => (
        <button
          key={status ?? "all"}
          type="button"
          aria-pressed={status === chosen}
          onClick={() => setParams({ status })}
          className={clsx(
            "h-8 shrink-0 rounded-lg px-2.5 font-medium",
            status === chosen ? "bg-accent/10 text-accent" : "text-muted hover:bg-sunken",
          )}
        >
          {sentence(status ?? "all")}
          <span className="ml-1.5 inline-block min-w-3 text-xs font-normal tabular-nums">
            {stats && count(status ? stats.counts[status] : stats.total)}
          </span>
        </button>
      ))}
    </div>
  );
}

export function Filters(): ReactNode {
  const [params, setParams] = useQueryParams();
  const [open, setOpen] = useState(false);
  const queues = useQueues().data?.map(({ name }) => name);
  const models = useModelNames();
  const bind = (name: string) => ({
    value: params[name] ?? "",
    onChange: (value: string) => setParams({ [name]: value }),
  });
  const time = (name: string, label: string): ReactNode => (
    <label htmlFor={name} className="flex items-center gap-2 text-muted">
      {label}
      <LazyInput
        id={name}
        type="datetime-local"
        value={localTime(params[name] ?? "")}
        onChange={(text) => setParams({ [name]: text && new Date(text).toISOString() })}
      />
    </label>
  );
  const chips = Object.entries(filterOf(params)).filter(([name]) => !PLAIN.includes(name));
  return (
    <>
      <Row>
        <SearchBox placeholder="Search names and prompts" {...bind("q")} />

        <Button icon={SlidersHorizontal} aria-expanded={open} onClick={() => setOpen(!open)}>
          Filters
        </Button>
      </Row>
      {open && (
        <Row>
          <Select aria-label="Order" blank="Newest first" options={{ oldest: "Oldest first" }} {...bind("order")} />
          <Select aria-label="Kind" blank="Agents and workflows" options={KINDS} {...bind("kind")} />
          <Select
            aria-label="Trigger"
            blank="Any trigger"
            options={["user", "agent", "cronjob"]}
            {...bind("trigger")}
          />
          <LazyInput placeholder="Queue" suggestions={queues} className="w-32" {...bind("queue")} />
          <LazyInput placeholder="Model" suggestions={models} {...bind("model")} />
          <Row>
            {time("created_after", "From")}
            {time("created_before", "To")}
          </Row>
        </Row>
      )}
      <Row className="empty:hidden">
        {chips.map(([name, value]) => (
          <Button
            key={name}
            icon={X}
            title="Remove this filter"
            className="max-w-full font-normal"
            onClick={() => setParams({ [name]: undefined })}
          >
            <span className="truncate">{`${sentence(name)}: ${value}`}</span>
          </Button>
        ))}
      </Row>
    </>
  );
}
