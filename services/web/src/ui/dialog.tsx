import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { Button, type ButtonProps, Writable } from "./button.tsx";
import { Form, type FormProps } from "./form.tsx";

export interface DialogProps {
  title: string;
  about?: ReactNode;
  onClose(): void;
  children?: ReactNode;
}

/** Open for as long as it is drawn. The browser traps the focus, closes it on Esc and gives the focus back. */
export function Dialog({ title, about, onClose, children }: DialogProps): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      aria-labelledby={id}
      onClose={(event) => event.target === ref.current && onClose()}
      className="panel mx-auto mt-[6dvh] max-h-[88dvh] w-[calc(100%-1.5rem)] max-w-2xl space-y-4 p-5 text-left text-sm font-normal whitespace-normal text-ink shadow-2xl transition duration-150 backdrop:bg-[#08090ca0] starting:translate-y-2 starting:opacity-0"
    >
      <header className="flex items-start justify-between gap-3">
        <div className="min-w-0 wrap-anywhere">
          <h2 id={id} className="text-base font-semibold">
            {title}
          </h2>
          <div className="mt-1 text-muted">{about}</div>
        </div>
        <Button icon={X} label="Dismiss" className="-mt-1 -mr-2" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

/** A button that opens a dialog. */
export function Opener({ dialog, ...button }: ButtonProps & { dialog(close: () => void): ReactNode }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}

type FormDialogProps<T> = Omit<DialogProps, "children"> &
  Omit<FormProps<T>, "fields"> &
  Partial<Pick<FormProps<T>, "fields">>;

/** With no fields, it asks for confirmation. */
function FormDialog<T>({ title, about, onClose, onSubmit, fields = [], ...form }: FormDialogProps<T>): ReactNode {
  return (
    <Dialog title={title} about={about} onClose={onClose}>
      <Form<T>
        {...form}
        fields={fields}
        onCancel={onClose}
        onSubmit={async (filled) => {
          await onSubmit(filled);
          onClose();
        }}
      />
    </Dialog>
  );
}

export function FormButton<T>({
  button,
  ...dialog
}: Omit<FormDialogProps<T>, "onClose"> & { button: ButtonProps }): ReactNode {
  return (
    <Writable>
      <Opener {...button} dialog={(close) => <FormDialog {...dialog} onClose={close} />} />
    </Writable>
  );
}
