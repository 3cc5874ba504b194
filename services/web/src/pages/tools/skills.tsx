import type { Skill, SkillInput, SkillPatch } from "@taskherd/contract/skills";
import { BookOpen, KeyRound } from "lucide-react";
import type { ReactNode } from "react";
import { usePages } from "../../lib/data.ts";
import type { Field } from "../../lib/fields.ts";
import { api, useViewer } from "../../lib/session.ts";
import { Toggle } from "../../ui/controls.tsx";
import { FormButton } from "../../ui/dialog.tsx";
import { AddButton, DeleteButton } from "../../ui/edit-buttons.tsx";
import { Card, Fold, Row } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Empty, Loaded, More } from "../../ui/states.tsx";
import { Notice } from "../../ui/status.tsx";

const EXAMPLE =
  "---\nname: release-notes\ndescription: Writes release notes from a list of changes\n---\n\nGroup the changes by…";

const SHARE: Field = {
  name: "share_env",
  label: "Share with members",
  type: "switch",
  hint: "Their commands get these values, and can read them.",
};

function SkillCard({ skill }: { skill: Skill }): ReactNode {
  const { isAdmin } = useViewer();
  const { id, name, origin, missing_env_vars: missing } = skill;
  const variables = [...new Set([...skill.required_env_vars, ...Object.keys(skill.env)])];
  const isInstalled = origin === "installed";
  const actions = (
    <>
      {isAdmin && isInstalled && variables.length > 0 && (
        <FormButton<SkillPatch>
          button={{ icon: KeyRound, children: "Secrets" }}
          title={`Secrets of ${name}`}
          fields={[
            ...variables.map((variable): Field => ({ name: `env.${variable}`, label: variable, type: "password" })),
            SHARE,
          ]}
          initial={skill}
          onSubmit={({ changes }) => api.skills.update(id, changes)}
        />
      )}
      {isInstalled && (
        <Toggle
          label={`Use ${name}`}
          locked={!isAdmin}
          on={skill.enabled}
          save={(enabled) => api.skills.update(id, { enabled })}
        />
      )}
      {(isAdmin || !isInstalled) && <DeleteButton what={name} run={() => api.skills.delete(id)} />}
    </>
  );
  return (
    <Card title={name} about={isInstalled ? `Installed, from ${skill.owner}` : "Written by an agent"} actions={actions}>
      <p className="wrap-anywhere empty:hidden">{skill.description}</p>
      {skill.error && <Notice>{skill.error}</Notice>}
      {missing.length > 0 && <Notice tone="warn">Missing secrets: {missing.join(", ")}</Notice>}
      <Fold summary="Instructions">
        <Markdown text={skill.instructions} />
      </Fold>
    </Card>
  );
}

export function Skills(): ReactNode {
  const skills = usePages(["still", "skills"], (cursor) => api.skills.list({ cursor }));
  const install = useViewer().isAdmin && (
    <AddButton<SkillInput>
      primary
      title="Install a skill"
      submit="Install"
      fields={[{ name: "content", label: "SKILL.md", type: "code", required: true, placeholder: EXAMPLE }]}
      onSubmit={({ whole }) => api.skills.create(whole)}
    />
  );
  const empty = (
    <Card flush>
      <Empty icon={BookOpen} title="No skills yet" action={install}>
        A skill is a set of instructions that an agent reads when it needs them. Agents can also write their own.
      </Empty>
    </Card>
  );
  return (
    <Loaded from={skills} empty={empty}>
      {(all) => (
        <>
          {all.map((skill) => (
            <SkillCard key={skill.id} skill={skill} />
          ))}
          <More of={skills} />
          <Row>{install}</Row>
        </>
      )}
    </Loaded>
  );
}
