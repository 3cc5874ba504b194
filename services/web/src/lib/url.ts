import { useSearchParams } from "wouter";

export type Params = Record<string, string | undefined>;

/** The query string as state. Setting a parameter to nothing removes it, and any change goes back to the first page. */
export function useQueryParams(): [Params, (changes: Params, options?: { replace: boolean }) => void] {
  const [search, setSearch] = useSearchParams();
  const change = (changes: Params, options = { replace: true }): void => {
    const merged: Params = {
      ...Object.fromEntries(new URLSearchParams(location.search)),
      cursor: undefined,
      ...changes,
    };
    setSearch(
      Object.entries(merged).filter((entry): entry is [string, string] => Boolean(entry[1])),
      options,
    );
  };
  return [Object.fromEntries(search), change];
}

export const taskUrl = (id: string): string => `/tasks/${encodeURIComponent(id)}`;

/** Saves bytes as a file. They are never shown as a page, whatever their type. */
export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
