import { Pencil, Plus, Trash2 } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { FormButton } from "./dialog.tsx";

type Props<T> = Omit<ComponentProps<typeof FormButton<T>>, "button">;

export function AddButton<T>({ primary, ...props }: Props<T> & { primary?: boolean }): ReactNode {
  return <FormButton {...props} button={{ icon: Plus, look: primary ? "primary" : "plain", children: props.title }} />;
}

export function EditButton<T>(props: Props<T>): ReactNode {
  return <FormButton {...props} button={{ icon: Pencil, label: props.title }} />;
}

interface DeleteProps {
  what: string;
  verb?: string;
  about?: string;
  run(): unknown;
}

export function DeleteButton({ what, verb = "Delete", about = "This cannot be undone.", run }: DeleteProps): ReactNode {
  const label = `${verb} ${what}`;
  return (
    <FormButton
      danger
      button={{ icon: Trash2, label }}
      title={`${label}?`}
      about={about}
      submit={verb}
      onSubmit={run}
    />
  );
}
