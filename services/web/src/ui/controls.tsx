import { Switch as Base } from "@base-ui/react/switch";
import clsx from "clsx";
import { Search } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useId, useState } from "react";
import { useAction } from "../lib/action.ts";
import type { Field } from "../lib/fields.ts";
import { sentence } from "../lib/format.ts";
import { useViewer } from "../lib/session.ts";

type Controlled<Tag extends "select" | "input"> = Omit<ComponentProps<Tag>, "onChange"> & {
  value: string;
  onChange(value: string): void;
};

/** `blank` labels a first choice of nothing. */
export function Select({
  options,
  blank,
  onChange,
  className,
  ...props
}: Controlled<"select"> & { options: Field["options"]; blank?: string }): ReactNode {
  const pairs = Array.isArray(options)
    ? options.map((value) => [value, sentence(value)])
    : Object.entries(options ?? {});
  const isListed = props.value === "" || pairs.some(([value]) => value === props.value);
  return (
    <select {...props} className={clsx("control", className)} onChange={(event) => onChange(event.target.value)}>
      {blank && <option value="">{blank}</option>}
      {!isListed && <option>{props.value}</option>}
      {pairs.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function Input({
  suggestions,
  onChange,
  className,
  ...props
}: Controlled<"input"> & Pick<Field, "suggestions">): ReactNode {
  const list = useId();
  return (
    <>
      <input
        autoComplete="off"
        {...props}
        list={suggestions && list}
        className={clsx("control", className)}
        onChange={(event) => onChange(event.target.value)}
      />
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
    </>
  );
}

/** Calls back once `value` has stayed the same for a moment. */
export function useSettled(value: string, onSettled: (value: string) => void): void {
  const settle = useEffectEvent(onSettled);
  useEffect(() => {
    const timer = setTimeout(() => settle(value), 250);
    return () => clearTimeout(timer);
  }, [value]);
}

/** An input that reports its text only when the typing rests. */
export function LazyInput({ value, onChange, ...props }: ComponentProps<typeof Input>): ReactNode {
  const [draft, setDraft] = useState(value);
  useEffect(() => setDraft(value), [value]);
  useSettled(draft, (text) => text !== value && onChange(text));
  return <Input aria-label={props.placeholder} {...props} value={draft} onChange={setDraft} />;
}

export function SearchBox(props: ComponentProps<typeof Input>): ReactNode {
  return (
    <div className="relative min-w-48 flex-1">
      <Search className="pointer-events-none absolute top-2 left-2.5 text-muted" />
      <LazyInput {...props} type="search" className="w-full pl-8" />
    </div>
  );
}

export function Switch(props: Base.Root.Props): ReactNode {
  return (
    <Base.Root
      nativeButton
      render={<button type="button" />}
      {...props}
      className="inline-flex h-5 w-9 shrink-0 items-center rounded-full bg-fill-muted p-0.5 align-middle transition disabled:opacity-50 data-checked:bg-brand"
    >
      <Base.Thumb className="size-4 rounded-full bg-white shadow-sm transition data-checked:translate-x-4" />
    </Base.Root>
  );
}

/** A switch that saves at once. */
export function Toggle({
  label,
  on,
  save,
  locked,
}: {
  label: string;
  on: boolean;
  save(on: boolean): unknown;
  locked?: boolean;
}): ReactNode {
  const action = useAction(save);
  const disabled = !useViewer().canWrite || locked;
  return <Switch aria-label={label} disabled={disabled} checked={on} onCheckedChange={(next) => action.mutate(next)} />;
}
