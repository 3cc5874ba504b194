import clsx from "clsx";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link, Redirect, useParams } from "wouter";

interface Headed {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · taskherd`;
  }, [title]);
}

export function Row({ children, className }: { children: ReactNode; className?: string }): ReactNode {
  return <div className={clsx("flex flex-wrap items-center gap-2", className)}>{children}</div>;
}

export function Page({ title, about, actions, children, narrow }: Headed & { narrow?: boolean }): ReactNode {
  useTitle(title);
  return (
    <div
      className={clsx("mx-auto flex w-full flex-col gap-4 p-4 md:px-8 md:py-6", narrow ? "max-w-4xl" : "max-w-[90rem]")}
    >
      <header className="flex flex-wrap items-start justify-between gap-3">
        <div className="min-w-0 flex-1 basis-56">
          <h1 className="line-clamp-2 text-xl font-semibold tracking-tight wrap-anywhere">{title}</h1>
          <div className="mt-1 text-muted">{about}</div>
        </div>
        <Row>{actions}</Row>
      </header>
      {children}
    </div>
  );
}

/** `flush` is for content that reaches the edges, such as a table. */
export function Card({ title, about, actions, children, flush }: Partial<Headed> & { flush?: boolean }): ReactNode {
  return (
    <section className="panel min-w-0 overflow-clip" aria-label={title}>
      {title && (
        <header className="flex min-h-12 flex-wrap items-center justify-between gap-2 border-b px-4 py-2">
          <div className="min-w-0 flex-1 basis-40">
            <h2 className="font-semibold wrap-anywhere">{title}</h2>
            <div className="text-xs text-muted">{about}</div>
          </div>
          <Row>{actions}</Row>
        </header>
      )}
      <div className={clsx(!flush && "space-y-3 p-4")}>{children}</div>
    </section>
  );
}

/** Names and values. Those without a value are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="space-y-2">
      {Object.entries(of)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name} className="flex items-baseline justify-between gap-4">
            <dt className="shrink-0 text-muted">{name}</dt>
            <dd className="min-w-0 text-right tabular-nums wrap-anywhere">{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Labelled({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <div className="space-y-1.5">
      <p className="text-xs font-medium text-muted">{label}</p>
      {children}
    </div>
  );
}

/** Its content is drawn only while it is open. */
export function Fold({
  summary,
  children,
  className,
}: {
  summary: ReactNode;
  children: ReactNode;
  className?: string;
}): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <details className={clsx("min-w-0", className)} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="flex min-h-6 items-center gap-1.5 rounded text-muted hover:text-ink">
        <ChevronRight className={clsx("transition", open && "rotate-90")} />
        {summary}
      </summary>
      {open && <div className="mt-2 space-y-3">{children}</div>}
    </details>
  );
}

/** Sections under `/<base>/<tab>`, where a tab is its label in lower case. The first is the default. */
export function Tabs({ base, tabs }: { base: string; tabs: Record<string, ReactNode> }): ReactNode {
  const labels = Object.keys(tabs);
  const { tab = labels[0]?.toLowerCase() } = useParams();
  const current = labels.find((label) => label.toLowerCase() === tab);
  if (!current) return <Redirect to={base} replace />;
  return (
    <>
      <nav aria-label="Sections" className="flex flex-wrap gap-x-4 border-b sm:gap-x-5">
        {labels.map((label) => (
          <Link
            key={label}
            href={`${base}/${label.toLowerCase()}`}
            aria-current={label === current && "page"}
            className={clsx(
              "-mb-px border-b-2 py-2 font-medium",
              label === current ? "border-accent" : "border-transparent text-muted hover:text-ink",
            )}
          >
            {label}
          </Link>
        ))}
      </nav>
      <div key={current} className="flex flex-col gap-4">
        {tabs[current]}
      </div>
    </>
  );
}

export function Meter({ value, max, label }: { value: number; max: number; label: ReactNode }): ReactNode {
  const share = Math.min(1, value / max);
  return (
    <span className="inline-flex items-center gap-2 whitespace-nowrap">
      {label}
      <span className="h-1.5 w-12 overflow-clip rounded-full bg-line">
        <span
          className={clsx("block h-full", share < 0.9 ? "bg-fill-accent" : "bg-fill-warn")}
          style={{ width: `${share * 100}%` }}
        />
      </span>
    </span>
  );
}
