import type { Session } from "@taskherd/contract/chat";
import clsx from "clsx";
import { History, MessageSquare, SquarePen } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { type Loading, usePages } from "../../lib/data.ts";
import { totalCost } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { ActionButton, Writable } from "../../ui/button.tsx";
import { Dialog, Opener } from "../../ui/dialog.tsx";
import { useTitle } from "../../ui/layout.tsx";
import { Empty, Loaded, More } from "../../ui/states.tsx";
import { Time } from "../../ui/values.tsx";
import { Composer } from "./composer.tsx";
import { Thread } from "./thread.tsx";

interface SessionsProps {
  sessions: Loading<Session[]>;
  current: string | undefined;
  onPick?(): void;
}

function Sessions({ sessions, current, onPick }: SessionsProps): ReactNode {
  return (
    <nav aria-label="Conversations" className="space-y-0.5">
      <Loaded from={sessions} empty={<p className="p-2.5 text-muted">No conversations yet.</p>}>
        {(all) =>
          all.map(({ id, title, source, ended_at, last_message_at }) => (
            <Link
              key={id}
              href={`/chat/${id}`}
              onClick={onPick}
              aria-current={id === current}
              className={clsx("block rounded-lg px-2.5 py-2", id === current ? "bg-sunken" : "hover:bg-sunken/60")}
            >
              <span className="block truncate font-medium">{title || "Untitled"}</span>
              <span className="text-xs text-muted">
                <Time at={last_message_at} />
                {source === "telegram" && " · Telegram"}
                {!ended_at && " · Open"}
              </span>
            </Link>
          ))
        }
      </Loaded>
      <More of={sessions} />
    </nav>
  );
}

export default function Chat(): ReactNode {
  useTitle("Chat");
  const { whose } = useViewer();
  const sessions = usePages(["chat", "sessions"], (cursor) => api.sessions.list({ cursor }));
  const open = sessions.data?.find(({ ended_at }) => !ended_at);
  const { id = open?.id } = useParams();
  const options = { enabled: id !== undefined };
  const messages = usePages(["chat", "messages", id], (cursor) => api.sessions.messages(id ?? "", { cursor }), options);
  const query = { session_id: id, user_id: whose.user_id && "all", limit: 100 };
  const tasks = usePages(
    ["chat", "tasks", id],
    (cursor) => api.tasks.list({ ...query, kind: ["chat", "agent", "workflow"], cursor }),
    options,
  );
  const started = tasks.data ?? [];
  const session = sessions.data?.find((each) => each.id === id);
  const startAfresh = async (): Promise<void> => {
    if (open) await api.sessions.end(open.id);
    await sessions.refetch?.();
    navigate("/chat");
  };
  const earlier = messages.loadMore && (() => Promise.all([messages.loadMore?.(), tasks.loadMore?.()]));
  const welcome = (
    <Empty icon={MessageSquare} title="What shall we do?">
      Ask a question, start a task or set a reminder. Results and questions of tasks come back here.
    </Empty>
  );
  return (
    <div className="flex h-[calc(100dvh-3.3125rem)] md:h-dvh">
      <div className="w-64 shrink-0 overflow-y-auto border-r p-3 max-lg:hidden">
        <p className="px-2.5 py-2 text-xs font-medium text-muted">Conversations</p>
        <Sessions sessions={sessions} current={id} />
      </div>
      <div className="flex min-w-0 flex-1 flex-col">
        <header className="flex h-14 shrink-0 items-center gap-2 border-b px-4">
          <h1 className="min-w-0 flex-1 truncate text-base font-semibold">{session?.title || "Chat"}</h1>
          {started.length > 0 && (
            <span className="text-xs text-muted max-sm:hidden">
              Cost: {totalCost(started.map(({ usage }) => usage))}
              {tasks.loadMore && ", and earlier turns"}
            </span>
          )}
          <Opener
            icon={History}
            label="Conversations"
            className="lg:hidden"
            dialog={(close) => (
              <Dialog title="Conversations" onClose={close}>
                <Sessions sessions={sessions} current={id} onPick={close} />
              </Dialog>
            )}
          />
          <ActionButton icon={SquarePen} disabled={!id} run={startAfresh}>
            New chat
          </ActionButton>
        </header>
        {/* A reversed column stays at its end as the reply grows, unless the reader has scrolled up. */}
        <div className="flex flex-1 flex-col-reverse overflow-y-auto">
          <div
            role="log"
            aria-label="Messages"
            className={clsx("mx-auto w-full max-w-3xl space-y-4 p-4", id ? "mb-auto" : "my-auto")}
          >
            <More of={{ ...messages, loadMore: earlier }}>Show earlier messages</More>
            {id ? (
              <Loaded from={messages}>{(all) => <Thread messages={all} tasks={started} />}</Loaded>
            ) : (
              sessions.data && welcome
            )}
          </div>
        </div>
        <div className="mx-auto w-full max-w-3xl space-y-2 px-4 pb-4">
          {id && sessions.data && id !== open?.id && (
            <p className="text-center text-xs text-muted">
              A new message {open ? "goes to your open conversation" : "starts a new conversation"}.
            </p>
          )}
          <Writable>
            <Composer unfinished={started.filter(({ kind, finished_at }) => kind === "chat" && !finished_at)} />
          </Writable>
        </div>
      </div>
    </div>
  );
}
