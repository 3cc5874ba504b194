import type { ReactNode } from "react";
import { Page, Tabs } from "../../ui/layout.tsx";
import { Cronjobs, NewCronjob } from "./cronjobs.tsx";
import { Deliveries } from "./deliveries.tsx";
import { NewReminder, Reminders } from "./reminders.tsx";

export default function Schedules(): ReactNode {
  return (
    <Page
      title="Schedules"
      actions={
        <>
          <NewReminder />
          <NewCronjob />
        </>
      }
    >
      <Tabs base="/schedules" tabs={{ Cronjobs: <Cronjobs />, Reminders: <Reminders />, Deliveries: <Deliveries /> }} />
    </Page>
  );
}
