import {
  Brain,
  CalendarClock,
  Inbox,
  LayoutDashboard,
  ListChecks,
  MessageSquare,
  Server,
  Settings,
  Wrench,
} from "lucide-react";

/** `key` follows `g` in the shortcut. */
export const PLACES = [
  { href: "/", label: "Overview", icon: LayoutDashboard, key: "o" },
  { href: "/tasks", label: "Tasks", icon: ListChecks, key: "t" },
  { href: "/inbox", label: "Inbox", icon: Inbox, key: "i" },
  { href: "/chat", label: "Chat", icon: MessageSquare, key: "c" },
  { href: "/schedules", label: "Schedules", icon: CalendarClock, key: "s" },
  { href: "/workers", label: "Workers", icon: Server, key: "w", adminOnly: true },
  { href: "/memory", label: "Memory", icon: Brain, key: "m" },
  { href: "/tools", label: "Skills and tools", icon: Wrench, key: "l" },
  { href: "/settings", label: "Settings", icon: Settings, key: "e" },
];
