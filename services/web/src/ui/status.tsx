import clsx from "clsx";
import { CircleAlert, Info } from "lucide-react";
import type { ReactNode } from "react";
import { sentence } from "../lib/format.ts";

const TONES = {
  muted: "bg-muted/10 text-muted",
  accent: "bg-accent/10 text-accent",
  good: "bg-fill-good/12 text-good",
  bad: "bg-bad/10 text-bad",
  warn: "bg-fill-warn/15 text-warn",
  busy: "bg-busy/10 text-busy",
};
export type Tone = keyof typeof TONES;

const WORDS: [Tone, string[]][] = [
  ["good", ["completed", "delivered", "live", "up", "embedded", "approved", "started"]],
  ["bad", ["failed", "lost", "down", "rejected", "missed", "unserved"]],
  ["warn", ["paused", "draining", "pending"]],
  ["busy", ["running"]],
  ["accent", ["waiting"]],
];

export const toneOf = (status: string): Tone => WORDS.find(([, words]) => words.includes(status))?.[0] ?? "muted";

export function Badge({ tone = "muted", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span
      className={clsx(
        "inline-flex items-center gap-1.5 rounded-full px-2 py-0.5 text-xs font-medium whitespace-nowrap",
        TONES[tone],
      )}
    >
      {children}
    </span>
  );
}

export function Status({ of }: { of: string }): ReactNode {
  return (
    <Badge tone={toneOf(of)}>
      <span className={clsx("size-1.5 rounded-full bg-current", of === "running" && "animate-pulse")} />
      {sentence(of)}
    </Badge>
  );
}

export function Notice({
  tone = "bad",
  children,
  action,
}: {
  tone?: Tone;
  children: ReactNode;
  action?: ReactNode;
}): ReactNode {
  const Icon = tone === "bad" || tone === "warn" ? CircleAlert : Info;
  return (
    <div
      role={tone === "bad" ? "alert" : "status"}
      className={clsx("flex items-center gap-2.5 rounded-lg px-3 py-2.5", TONES[tone])}
    >
      <Icon />
      <div className="min-w-0 flex-1 whitespace-pre-line wrap-anywhere">{children}</div>
      {action}
    </div>
  );
}
