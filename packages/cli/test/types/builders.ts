// Compiled, never run. Each line under a ts-expect-error must fail to compile, and everything else must compile.
import { type ActionContext, action, context, input, output } from "taskherd";
import { z } from "zod";

const ticket = z.object({ id: z.string(), notify: z.boolean().default(true) });
const base = { name: "close", description: "Close a ticket", schema: ticket };

action({
  ...base,
  approval: (args) => {
    // @ts-expect-error: no such argument
    return args.amount > 5;
  },
  handler(args) {
    const notify: boolean = args.notify;
    // @ts-expect-error: no such argument
    args.ticket;
    // @ts-expect-error: id is a string
    args.id.toFixed();
    return { notify };
  },
  // @ts-expect-error: no such field in the result
  format: (result) => result.closed,
});

const undeclared = action({ ...base, handler: ({ id }, ctx) => ctx.memory.closed.push(id) });

const declared = action({
  ...base,
  enabled: (ctx) => ctx.memory.closed.length < 10,
  handler({ id }, ctx: ActionContext<{ closed: string[] }>) {
    ctx.memory.closed.push(id);
    // @ts-expect-error: no such memory field
    ctx.memory.opened.push(id);
  },
});

const needsQuota = action({ ...base, handler: (_, ctx: ActionContext<{ closed: string[]; quota: number }>) => ctx.id });

context({
  type: "support",
  schema: z.object({ team: z.string() }),
  key: (args) => args.team,
  create: ({ args }) => ({ role: "staff", team: args.team, closed: [] as string[] }),
  instructions: ({ memory, args }) => {
    // @ts-expect-error: no such memory field
    memory.rank;
    return `${args.team}: ${memory.closed.join()}`;
  },
  actions: [
    undeclared,
    declared,
    action({
      ...base,
      enabled: (ctx) => ctx.memory.role === "staff",
      handler({ id }, ctx) {
        ctx.memory.closed.push(id, ctx.args.team);
        // @ts-expect-error: no such memory field
        ctx.memory.opened.push(id);
        // @ts-expect-error: closed holds strings
        ctx.memory.closed.push(1);
        // @ts-expect-error: no such argument of the context
        ctx.args.region;
      },
    }),
  ],
  outputs: [
    output({
      ...base,
      handler(data, ctx) {
        // @ts-expect-error: no such memory field
        ctx.memory.sent = data.id;
      },
    }),
  ],
});

context({
  type: "small",
  schema: z.object({ team: z.string() }),
  // @ts-expect-error: no such argument
  key: (args) => args.region,
  create: () => ({ closed: [] as string[] }),
  // @ts-expect-error: this context's memory has no quota
  actions: [needsQuota],
});

context({
  type: "bare",
  schema: z.object({}),
  create: () => ({ count: 0 }),
  // @ts-expect-error: no such memory field
  actions: [action({ ...base, handler: (_, ctx) => ctx.memory.total++ })],
});

context({
  type: "keyed",
  schema: z.object({ start: z.number() }),
  create: ({ args }: { args: { start: number } }) => ({ count: args.start }),
  // @ts-expect-error: no such memory field
  actions: [action({ ...base, handler: (_, ctx) => ctx.memory.total++ })],
});

input({ name: "mail", schema: ticket, handler: ({ id, notify }) => (notify ? { prompt: id } : undefined) });
input({ name: "ignored", schema: ticket, handler: () => {} });
// @ts-expect-error: no such field in the event
input({ name: "mail", schema: ticket, handler: (data) => ({ prompt: data.subject }) });
// @ts-expect-error: a prompt is text
input({ name: "mail", schema: ticket, handler: () => ({ prompt: 1 }) });
