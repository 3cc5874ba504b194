import clsx from "clsx";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { useAction } from "../lib/action.ts";
import { useViewer } from "../lib/session.ts";

const LOOKS = {
  plain: "border border-edge bg-panel shadow-xs enabled:hover:bg-sunken",
  primary: "bg-brand text-white shadow-xs enabled:hover:brightness-110",
  danger: "border border-bad/40 bg-panel text-bad enabled:hover:bg-bad/10",
  quiet: "text-muted enabled:hover:bg-sunken enabled:hover:text-ink",
};

export interface ButtonProps extends ComponentProps<"button"> {
  look?: keyof typeof LOOKS;
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  busy?: boolean;
}

export function Button({ look, icon: Icon, label, busy, children, className, ...props }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      {...props}
      disabled={busy || props.disabled}
      className={clsx(
        "inline-flex h-8 shrink-0 items-center justify-center gap-1.5 rounded-lg font-medium whitespace-nowrap transition disabled:opacity-50",
        children ? "px-3" : "w-8",
        LOOKS[look ?? (children ? "plain" : "quiet")],
        className,
      )}
    >
      {busy ? <LoaderCircle className="animate-spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

/** Shows progress, and says why if `run` fails. */
export function AsyncButton({ run, ...props }: ButtonProps & { run(): unknown }): ReactNode {
  const action = useAction(run);
  // The second click of a double click could land on the next item's button, and approve what nobody has read.
  return <Button {...props} busy={action.isPending} onClick={({ detail }) => detail < 2 && action.mutate()} />;
}

/** What a read-only key never sees. */
export function Writable({ children }: { children: ReactNode }): ReactNode {
  return useViewer().canWrite && children;
}

export function ActionButton(props: ComponentProps<typeof AsyncButton>): ReactNode {
  return useViewer().canWrite && <AsyncButton {...props} />;
}
