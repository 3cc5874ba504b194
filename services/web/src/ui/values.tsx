import type { Task } from "@taskherd/contract/tasks";
import { Check, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { exactTime, relative, titleOf } from "../lib/format.ts";
import { useNow } from "../lib/live.ts";
import { toastError } from "../lib/toast.ts";
import { taskUrl } from "../lib/url.ts";
import { Button } from "./button.tsx";

export function Time({ at }: { at: string | null | undefined }): ReactNode {
  const now = useNow(5000);
  if (!at) return <span className="text-muted">–</span>;
  return (
    <time dateTime={at} title={exactTime(at)} className="whitespace-nowrap">
      {relative(Date.parse(at), now)}
    </time>
  );
}

export function CopyButton({ text, what }: { text: string; what: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    if (!isSecureContext) throw new Error("The browser allows copying only over HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <Button
      icon={copied ? Check : Copy}
      label={copied ? "Copied" : `Copy ${what}`}
      onClick={() => copy().catch(toastError)}
    />
  );
}

export function Copyable({ text, what = "id" }: { text: string; what?: string }): ReactNode {
  return (
    <span className="inline-flex max-w-full items-center align-middle">
      <code className="text-xs select-all wrap-anywhere">{text}</code>
      <CopyButton text={text} what={what} />
    </span>
  );
}

/** Ids begin with their time, so the end tells them apart. */
export function TaskId({ id }: { id: string }): ReactNode {
  return (
    <Link href={taskUrl(id)} className="link font-mono text-xs">
      {id.slice(-8)}
    </Link>
  );
}

export function TaskLink({ task }: { task: Task }): ReactNode {
  return (
    <Link href={taskUrl(task.id)} data-row className="font-medium hover:text-accent">
      {titleOf(task)}
    </Link>
  );
}
