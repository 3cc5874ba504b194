import clsx from "clsx";
import { type KeyboardEvent, type ReactNode, useId, useState } from "react";
import { useAction } from "../lib/action.ts";
import { type Field, type Filled, fill, isShown, type Texts, textsOf } from "../lib/fields.ts";
import { Button } from "./button.tsx";
import { Input, Select, Switch } from "./controls.tsx";
import { Fold, Row } from "./layout.tsx";
import { Notice } from "./status.tsx";

const INPUT_TYPES: Texts = { password: "password", number: "number", time: "datetime-local" };
const ROWS: Record<string, number> = { prose: 4, code: 9, json: 3, lines: 3 };

interface ControlProps {
  field: Field;
  value: string;
  onChange(text: string): void;
}

function Control({ field, id, value, onChange }: ControlProps & { id: string }): ReactNode {
  const { type = "text", options, suggestions, placeholder, required } = field;
  const described = { id, "aria-describedby": `${id}-hint` };
  const shared = { ...described, value, required, className: "w-full" };
  if (type === "switch")
    return <Switch {...described} checked={value === "true"} onCheckedChange={(on) => onChange(String(on))} />;
  if (options) return <Select {...shared} options={options} blank={placeholder} onChange={onChange} />;
  if (!ROWS[type]) {
    const step = type === "number" ? "any" : undefined;
    const autoComplete = type === "password" ? "new-password" : "off";
    return (
      <Input {...shared} {...{ placeholder, suggestions, step, autoComplete, onChange }} type={INPUT_TYPES[type]} />
    );
  }
  return (
    <textarea
      {...shared}
      placeholder={placeholder}
      rows={Math.min(16, Math.max(field.rows ?? ROWS[type], value.split("\n").length))}
      spellCheck={type === "prose"}
      className={clsx("control block w-full", type !== "prose" && "font-mono text-xs/relaxed")}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

function FormField(props: ControlProps): ReactNode {
  const id = useId();
  const { label, hint, badge, half, type } = props.field;
  const isSwitch = type === "switch";
  const control = <Control {...props} id={id} />;
  return (
    <div className={clsx("min-w-0 space-y-1.5", !half && "sm:col-span-2")}>
      <div className="flex min-h-5 items-center gap-2">
        {isSwitch && control}
        <label htmlFor={id} className="font-medium">
          {label}
        </label>
        {badge}
      </div>
      {!isSwitch && control}
      <p id={`${id}-hint`} className="text-xs text-muted empty:hidden">
        {hint}
      </p>
    </div>
  );
}

export interface FormProps<T> {
  fields: Field[];
  initial?: object;
  submit?: string;
  danger?: boolean;
  /** For a form that stays on the page: it can be sent only once something has changed. */
  inPlace?: boolean;
  disabled?: boolean;
  onSubmit(filled: Filled<T>): unknown;
  onCancel?(): void;
  /** Drawn under the main fields, from what they hold. */
  preview?(texts: Texts): ReactNode;
}

function submitOnModEnter(event: KeyboardEvent<HTMLFormElement>): void {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) event.currentTarget.requestSubmit();
}

export function Form<T>({
  fields,
  initial,
  submit = "Save",
  onSubmit,
  onCancel,
  preview,
  ...props
}: FormProps<T>): ReactNode {
  const [edits, setEdits] = useState<Texts>({});
  const texts = { ...textsOf(fields, initial), ...edits };
  const action = useAction(
    async () => {
      await onSubmit(fill(fields, initial, edits));
      setEdits({});
    },
    () => {},
  );
  const grid = (advanced: boolean): ReactNode => (
    <div className="grid gap-4 empty:hidden sm:grid-cols-2">
      {fields
        .filter((field) => Boolean(field.advanced) === advanced && isShown(field, texts))
        .map((field) => (
          <FormField
            key={field.name}
            field={field}
            value={texts[field.name] ?? ""}
            onChange={(text) => setEdits({ ...edits, [field.name]: text })}
          />
        ))}
    </div>
  );
  return (
    <form
      onKeyDown={submitOnModEnter}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (!action.isPending) action.mutate();
      }}
    >
      <fieldset disabled={props.disabled} className="flex min-w-0 flex-col gap-4">
        {grid(false)}
        {preview?.(texts)}
        {fields.some((field) => field.advanced && isShown(field, texts)) && (
          <Fold summary="More options">{grid(true)}</Fold>
        )}
        {action.error && <Notice>{action.error.message}</Notice>}
        {!props.disabled && (
          <Row className="justify-end">
            {onCancel && <Button onClick={onCancel}>Close</Button>}
            <Button
              type="submit"
              look={props.danger ? "danger" : "primary"}
              busy={action.isPending}
              disabled={props.inPlace && Object.keys(edits).length === 0}
            >
              {submit}
            </Button>
          </Row>
        )}
      </fieldset>
    </form>
  );
}
