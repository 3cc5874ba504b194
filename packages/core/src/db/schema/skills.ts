import type { Generated } from "kysely";

// A skill's text is on disk. `folder` is relative to the data folder.
export const SKILLS = `
create table installed_skills (
  id uuid primary key,
  folder text not null unique,
  enabled boolean not null default true,
  env sealed,
  share_env boolean not null default true
);

create table skill_uses (
  user_id uuid not null references users on delete cascade,
  skill_id uuid not null,
  used_at timestamptz not null,
  primary key (user_id, skill_id)
);
`;

declare module "../tables.ts" {
  interface Tables {
    installed_skills: {
      id: string;
      folder: string;
      enabled: Generated<boolean>;
      /** The variables as JSON, encrypted. */
      env: string | null;
      share_env: Generated<boolean>;
    };
    skill_uses: { user_id: string; skill_id: string; used_at: string };
  }
}
