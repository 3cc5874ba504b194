import clsx from "clsx";
import { LogOut, Menu, Monitor, Moon, Sun } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { useLiveUpdates } from "../lib/live.ts";
import { audience, refreshSeconds, theme } from "../lib/preferences.ts";
import { signOut, useViewer } from "../lib/session.ts";
import { useInbox, useUserNames } from "../lib/shared-data.ts";
import { AsyncButton, Button } from "../ui/button.tsx";
import { Select } from "../ui/controls.tsx";
import { Badge } from "../ui/status.tsx";
import { PLACES } from "./places.ts";

const RATES = { 1: "Live updates", 5: "Every 5 seconds", 30: "Every 30 seconds", 0: "Updates paused" };
const THEMES = { system: [Monitor, "light"], light: [Sun, "dark"], dark: [Moon, "system"] } as const;

function ThemeButton(): ReactNode {
  const current = theme.use() as keyof typeof THEMES;
  const [icon, next] = THEMES[current];
  return <Button icon={icon} label={`Theme: ${current}. Switch to ${next}`} onClick={() => theme.set(next)} />;
}

function AudienceSelect(): ReactNode {
  const options = { all: "All users", ...useUserNames() };
  const chosen = audience.use();
  if (!useViewer().isAdmin || (Object.keys(options).length < 3 && chosen === "all")) return null;
  return <Select aria-label="Whose work to show" options={options} value={chosen} onChange={audience.set} />;
}

function InboxCount(): ReactNode {
  const { data, loadMore } = useInbox();
  return Boolean(data?.length) && <Badge tone="warn">{`${data?.length}${loadMore ? "+" : ""}`}</Badge>;
}

export function Sidebar(): ReactNode {
  const viewer = useViewer();
  const connected = useLiveUpdates();
  const [path] = useLocation();
  const [open, setOpen] = useState(false);
  return (
    <header className="sticky top-0 z-20 flex max-h-dvh shrink-0 flex-col bg-panel max-md:border-b md:h-dvh md:w-54 md:border-r">
      <div className="flex h-13 shrink-0 items-center gap-2 px-4 md:h-16">
        <Link href="/" className="mr-auto flex items-center gap-2 text-base font-semibold tracking-tight">
          <img src="/logo.svg" alt="" className="size-6" />
          taskherd
        </Link>
        <Link href="/inbox" title="Inbox" className="empty:hidden md:hidden">
          <InboxCount />
        </Link>
        <span role="status">{!connected && <Badge tone="bad">Offline</Badge>}</span>
        <Button icon={Menu} label="Menu" aria-expanded={open} className="md:hidden" onClick={() => setOpen(!open)} />
      </div>
      <div className={clsx("flex flex-1 flex-col gap-2 overflow-y-auto p-3 pt-1", !open && "max-md:hidden")}>
        <nav aria-label="Main" className="flex-1 space-y-0.5">
          {PLACES.filter(({ adminOnly }) => viewer.isAdmin || !adminOnly).map(({ href, label, icon: Icon }) => (
            <Link
              key={href}
              href={href}
              onClick={() => setOpen(false)}
              aria-current={`/${path.split("/")[1]}` === href && "page"}
              className="flex h-9 items-center gap-2.5 rounded-lg px-2.5 font-medium text-muted hover:bg-sunken hover:text-ink aria-[current=page]:bg-accent/10 aria-[current=page]:text-accent"
            >
              <Icon />
              <span className="flex-1">{label}</span>
              {href === "/inbox" && <InboxCount />}
            </Link>
          ))}
        </nav>
        <p className="px-1 text-xs text-muted max-md:hidden">
          <kbd>?</kbd> for shortcuts
        </p>
        <AudienceSelect />
        <Select aria-label="Refresh rate" options={RATES} value={refreshSeconds.use()} onChange={refreshSeconds.set} />
        <div className="flex items-center border-t pt-2 pl-1">
          <div className="min-w-0 flex-1">
            <p className="truncate font-medium">{viewer.name}</p>
            <p className="text-xs text-muted">{viewer.canWrite ? viewer.role : `${viewer.role}, read-only`}</p>
          </div>
          <ThemeButton />
          <AsyncButton icon={LogOut} label="Sign out" run={() => signOut(viewer)} />
        </div>
      </div>
    </header>
  );
}
