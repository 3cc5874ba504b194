import { type LucideIcon, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import type { Loading } from "../lib/data.ts";
import { Button } from "./button.tsx";
import { Notice } from "./status.tsx";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps): ReactNode {
  return (
    <div className="flex flex-col items-center gap-1 px-6 py-10 text-center">
      <span className="mb-2 rounded-xl border bg-sunken p-2.5 text-muted">
        <Icon className="size-5" />
      </span>
      <p className="font-medium">{title}</p>
      <p className="max-w-md text-balance text-muted">{children}</p>
      {action && <div className="mt-3">{action}</div>}
    </div>
  );
}

export function NoMatches({ onClear }: { onClear(): void }): ReactNode {
  return <Empty icon={SearchX} title="Nothing matches" action={<Button onClick={onClear}>Clear filters</Button>} />;
}

export function Skeleton(): ReactNode {
  return (
    <div role="status" aria-label="Loading" className="animate-pulse space-y-3 p-4">
      {["w-2/3", "w-full", "w-1/2"].map((width) => (
        <div key={width} className={`h-4 rounded bg-line/60 ${width}`} />
      ))}
    </div>
  );
}

interface LoadedProps<T> {
  from: Loading<T>;
  /** Shown for an empty list. */
  empty?: ReactNode;
  children(data: T): ReactNode;
}

/** Keeps apart loading, could not load, nothing there, and data. A failed refresh leaves the old data in view. */
export function Loaded<T>({ from: { data, error, refetch }, empty, children }: LoadedProps<T>): ReactNode {
  return (
    <>
      {error && (
        <div className="p-3">
          <Notice action={<Button onClick={() => refetch?.()}>Try again</Button>}>
            Could not {data === undefined ? "load" : "refresh"}: {error.message}
          </Notice>
        </div>
      )}
      {data === undefined
        ? !error && <Skeleton />
        : empty && Array.isArray(data) && !data.length
          ? empty
          : children(data)}
    </>
  );
}

export function More({ of, children = "Show more" }: { of: Loading<unknown>; children?: string }): ReactNode {
  return (
    of.loadMore && (
      <Button look="quiet" className="my-1 w-full" onClick={() => of.loadMore?.()}>
        {children}
      </Button>
    )
  );
}
