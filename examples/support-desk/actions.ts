// taskherd start --actions-file examples/support-desk/actions.ts
// POST /v1/tasks {"prompt": "…", "context": {"type": "desk", "args": {"team": "billing", "role": "staff"}}}
import { action, context, output } from "taskherd";
import { z } from "zod";

export const desk = context({
  type: "desk",
  // Whoever creates the task sets the role, so set it in your backend. The model cannot change it.
  schema: z.object({ team: z.string(), role: z.enum(["guest", "staff"]).default("guest") }),
  // A team's guests and staff share one memory.
  key: ({ team }) => team,
  create: () => ({ opened: 0, open: [] as { id: number; subject: string }[] }),
  instructions: ({ args, memory }) => `You run the ${args.team} desk. Open tickets: ${JSON.stringify(memory.open)}`,
  maxSteps: 20,
  actions: [
    action({
      name: "open_ticket",
      description: "Open a support ticket.",
      schema: z.object({ subject: z.string().max(200) }),
      // It changes only memory, which is stored together with its result.
      idempotent: true,
      handler({ subject }, { memory }) {
        const id = ++memory.opened;
        memory.open.push({ id, subject });
        return { success: true, id };
      },
    }),
    action({
      name: "close_ticket",
      description: "Close a support ticket.",
      schema: z.object({ id: z.int() }),
      enabled: ({ args }) => args.role === "staff",
      idempotent: true,
      handler({ id }, { memory }) {
        if (!memory.open.some((ticket) => ticket.id === id)) return { success: false, error: `${id} is not open.` };
        memory.open = memory.open.filter((ticket) => ticket.id !== id);
        return { success: true, id };
      },
    }),
  ],
  outputs: [
    output({
      name: "page_team",
      description: "Page the team about something urgent.",
      schema: z.object({ text: z.string() }),
      handler: ({ text }, { args }) => console.error(`Paging ${args.team}: ${JSON.stringify(text)}`),
    }),
  ],
});
