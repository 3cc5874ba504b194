import { Toast } from "@base-ui/react/toast";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { toasts } from "../lib/toast.ts";

function List(): ReactNode {
  return Toast.useToastManager().toasts.map((toast) => (
    <Toast.Root
      key={toast.id}
      toast={toast}
      className="panel flex items-start gap-3 p-3 shadow-lg transition data-ending-style:opacity-0 data-limited:hidden data-starting-style:translate-y-2 data-[type=error]:border-bad/40 data-[type=error]:text-bad"
    >
      <Toast.Title className="line-clamp-6 flex-1 wrap-anywhere" />
      <Toast.Close aria-label="Dismiss" className="text-muted">
        <X />
      </Toast.Close>
    </Toast.Root>
  ));
}

export function Toasts(): ReactNode {
  return (
    <Toast.Provider toastManager={toasts}>
      <Toast.Viewport className="fixed right-4 bottom-4 z-50 w-80 space-y-2">
        <List />
      </Toast.Viewport>
    </Toast.Provider>
  );
}
