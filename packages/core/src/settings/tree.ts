import { isJsonObject, type Json, type JsonObject } from "@taskherd/contract/json";

export type Path = readonly string[];

export const valueAt = (tree: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce(
    (group, key) => (isJsonObject(group) && Object.hasOwn(group, key) ? group[key as string] : undefined),
    tree,
  );

/** The same tree with each text changed. The items of a list have the list's path. */
export function mapTexts<T>(tree: T, change: (text: string, path: Path) => string, path: Path = []): T {
  if (typeof tree === "string") return change(tree, path) as T;
  if (Array.isArray(tree)) return tree.map((item) => mapTexts(item, change, path)) as T;
  if (!isJsonObject(tree)) return tree;
  const members = Object.entries(tree).map(([key, value]) => [key, mapTexts(value, change, [...path, key])]);
  return Object.fromEntries(members);
}

/** Every value that is no group. */
export const leavesOf = (tree: Json, path: Path = []): { path: Path; value: Json }[] =>
  isJsonObject(tree)
    ? Object.entries(tree).flatMap(([key, value]) => leavesOf(value, [...path, key]))
    : [{ path, value: tree }];

/** JSON Merge Patch (RFC 7396): groups merge, null removes, and anything else replaces. */
export function merge(base: unknown, patch: JsonObject): JsonObject {
  const merged = new Map(Object.entries(isJsonObject(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, isJsonObject(value) ? merge(merged.get(key), value) : value);
  }
  return Object.fromEntries(merged);
}
