import type { ReactNode } from "react";
import { signInWithKey } from "../lib/session.ts";
import { Form } from "../ui/form.tsx";
import { useTitle } from "../ui/layout.tsx";
import { Notice } from "../ui/status.tsx";

export function SignIn({ problem }: { problem?: string }): ReactNode {
  useTitle("Sign in");
  return (
    <main className="grid min-h-dvh place-items-center p-4">
      <div className="panel w-full max-w-sm space-y-4 p-6">
        <img src="/logo.svg" alt="" className="size-9" />
        <h1 className="text-xl font-semibold tracking-tight">Sign in to taskherd</h1>
        <p className="text-muted">
          Open the link that <code className="text-xs text-ink">taskherd start</code> printed, or paste a key.
        </p>
        {problem && <Notice tone="warn">{problem}</Notice>}
        <Form<{ key?: string }>
          fields={[
            { name: "key", label: "API key", type: "password", required: true, hint: "It stays in this browser." },
          ]}
          submit="Sign in"
          onSubmit={({ whole }) => signInWithKey(whole.key ?? "")}
        />
      </div>
    </main>
  );
}
