import type { ProviderPatch } from "@taskherd/contract/providers";
import type { Generated } from "kysely";
import type { JsonColumn } from "../tables.ts";

export const PROVIDERS = `
create table providers (
  id uuid primary key,
  -- What the API calls its id.
  handle text not null,
  -- Holds only changes to a provider that the environment defines.
  amends boolean not null,
  fields jsonb not null,
  api_key sealed,
  created_at timestamptz not null default taskherd_now()
);
create unique index on providers (lower(handle));
`;

declare module "../tables.ts" {
  interface Tables {
    providers: {
      id: string;
      handle: string;
      amends: boolean;
      fields: JsonColumn<Omit<ProviderPatch, "api_key">>;
      api_key: string | null;
      created_at: Generated<string>;
    };
  }
}
