import type { JsonObject } from "@taskherd/contract/json";
import type { JsonColumn } from "../tables.ts";

export const CONTEXTS = `
create table contexts (
  user_id uuid not null,
  id text not null,
  memory json not null,
  primary key (user_id, id)
);
`;

declare module "../tables.ts" {
  interface Tables {
    contexts: { user_id: string; id: string; memory: JsonColumn<JsonObject> };
  }
}
