/** The options that every command takes. */
export interface Globals {
  json?: true;
  color: boolean;
  input: boolean;
  user?: string;
}

/** Filled in as the command line is parsed. */
export const globals: Globals = { color: true, input: true };
