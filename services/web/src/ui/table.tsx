import clsx from "clsx";
import type { ReactNode } from "react";
import type { Loading } from "../lib/data.ts";
import { Loaded, More } from "./states.tsx";

export interface Column<T> {
  title: string;
  head?: ReactNode;
  cell(row: T): ReactNode;
  /** In rem. Fixed widths keep columns still as rows change; those without one share the rest. */
  width?: number;
  end?: boolean;
  /** The smallest screen that shows it. */
  from?: keyof typeof FROM;
}

const FROM = { sm: "max-sm:hidden", lg: "max-lg:hidden", xl: "max-xl:hidden", "2xl": "max-2xl:hidden" };

export const actionsColumn = <T,>(width: number, cell: (row: T) => ReactNode): Column<T> => ({
  title: "Actions",
  head: <span className="sr-only">Actions</span>,
  width,
  cell: (row) => <div className="flex items-center justify-end gap-1">{cell(row)}</div>,
});

interface TableProps<T> {
  from: Loading<T[]>;
  columns: Column<T>[];
  rowKey(row: T): string;
  empty?: ReactNode;
}

export function Table<T>({ from, columns, rowKey, empty }: TableProps<T>): ReactNode {
  const look = ({ end, from }: Column<T>): string =>
    clsx("px-2 first:pl-4 last:pr-4", end ? "text-right tabular-nums" : "text-left", from && FROM[from]);
  return (
    <Loaded from={from} empty={empty}>
      {(rows) => (
        <>
          <table className="w-full table-fixed">
            <thead className="bg-sunken/50 text-xs text-muted">
              <tr>
                {columns.map((column) => (
                  <th
                    key={column.title}
                    className={clsx("h-9 font-medium", look(column))}
                    style={{ width: column.width && `${column.width}rem` }}
                  >
                    {column.head ?? column.title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((row) => (
                <tr key={rowKey(row)} className="border-t focus-within:bg-sunken/60 hover:bg-sunken/60">
                  {columns.map((column) => (
                    <td key={column.title} className={clsx("h-11 truncate py-1.5", look(column))}>
                      {column.cell(row)}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
          <More of={from} />
        </>
      )}
    </Loaded>
  );
}

/** A cell of two lines. */
export function Stacked({ children, under }: { children: ReactNode; under: ReactNode }): ReactNode {
  return (
    <>
      <div className="truncate font-medium">{children}</div>
      <div className="truncate text-xs text-muted">{under}</div>
    </>
  );
}
