import type { Task } from "@taskherd/contract/tasks";
import { ArrowUp, Square } from "lucide-react";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { useAction } from "../../lib/action.ts";
import { api, useViewer } from "../../lib/session.ts";
import { AsyncButton, Button } from "../../ui/button.tsx";

export function Composer({ unfinished }: { unfinished: Task[] }): ReactNode {
  const { isAdmin } = useViewer();
  const [text, setText] = useState("");
  const send = useAction(async (message: string) => {
    const { session_id } = await api.chat({ message });
    // The text stays until it is stored, and so does whatever was typed meanwhile.
    setText((typed) => (typed.startsWith(message) ? typed.slice(message.length) : typed));
    navigate(`/chat/${session_id}`, { replace: true });
  });
  const submit = (): void => void (text.trim() && !send.isPending && send.mutate(text));
  // In bulk, since that passes over a turn that has just ended by itself.
  const stop = (): Promise<unknown> =>
    api.tasks.bulk({
      action: "cancel",
      filter: { kind: ["chat"], ids: unfinished.map(({ id }) => id) },
      user_id: isAdmin ? "all" : undefined,
    });
  return (
    <div className="panel flex items-end gap-2 border-edge p-2 focus-within:border-accent">
      <textarea
        aria-label="Message"
        placeholder="Ask something, or hand over a task"
        rows={1}
        value={text}
        className="field-sizing-content max-h-48 min-w-0 flex-1 resize-none px-2 py-1.5 outline-none placeholder:text-muted"
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          submit();
        }}
      />
      {unfinished.length > 0 && <AsyncButton icon={Square} look="plain" label="Stop" run={stop} />}
      <Button
        icon={ArrowUp}
        look="primary"
        label="Send"
        busy={send.isPending}
        disabled={!text.trim()}
        onClick={submit}
      />
    </div>
  );
}
