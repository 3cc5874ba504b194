import type { Settings } from "@taskherd/contract/settings";
import type { SettingsPatch, SettingsSources } from "@taskherd/contract/settings-view";
import type { ReactNode } from "react";
import { type Loading, queries, useData } from "../../lib/data.ts";
import type { Field } from "../../lib/fields.ts";
import { sentence } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { toast } from "../../lib/toast.ts";
import { Form } from "../../ui/form.tsx";
import { Card } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Badge } from "../../ui/status.tsx";

export const useSettings = (): Loading<Settings> =>
  useData(["still", "settings"], () => api.settings.get(), { enabled: useViewer().isAdmin });
export const useSources = (): Loading<SettingsSources> => useData(["still", "sources"], () => api.settings.sources());

export async function saveSettings(patch: SettingsPatch): Promise<void> {
  queries.setQueryData(["still", "settings"], await api.settings.update(patch));
  toast("Saved");
}

/** A form over some of the settings. Each field is named by its dotted key. */
export function Section({ title, about, fields }: { title: string; about?: string; fields: Field[] }): ReactNode {
  const sources = useSources().data?.sources;
  const { canWrite } = useViewer();
  const badged = fields.map((field) => {
    const source = sources?.[field.name];
    return { ...field, badge: sources && <Badge tone={source && "accent"}>{sentence(source ?? "default")}</Badge> };
  });
  return (
    <Card title={title} about={about}>
      <Loaded from={useSettings()}>
        {(settings) => (
          <Form<SettingsPatch>
            inPlace
            disabled={!canWrite}
            fields={badged}
            initial={settings}
            onSubmit={({ changes }) => saveSettings(changes)}
          />
        )}
      </Loaded>
    </Card>
  );
}
