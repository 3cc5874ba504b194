export type Problem = { line: number; column: number; path: string; message: string };

export const describeProblem = ({ line, column, path, message }: Problem): string =>
  `${line}:${column}: ${path ? `${path}: ` : ""}${message}`;
