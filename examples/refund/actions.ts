// taskherd start --actions-file examples/refund/actions.ts
import { action, input } from "taskherd";
import { z } from "zod";

/** Stands in for your shop and your payment provider. */
const ORDERS = new Map([
  ["A-100", { item: "Kettle", cents: 3_900 }],
  ["A-200", { item: "Espresso machine", cents: 64_900 }],
]);
export const refunds = new Map<string, { order: string; cents: number }>();

const order = z.string().describe("The order's number, such as A-100");

export const getOrder = action({
  name: "shop.get_order",
  description: "Look up what an order held and what was paid.",
  schema: z.object({ order }),
  idempotent: true,
  handler: ({ order }) => ORDERS.get(order) ?? { success: false, error: `There is no order ${order}.` },
});

export const refund = action({
  name: "shop.refund",
  description: "Pay money back to the customer of an order.",
  schema: z.object({ order, cents: z.int().positive() }),
  approval: ({ cents }) => cents > 5_000,
  // Not `idempotent`: after a crash the model is told that the outcome is unknown, and nothing is paid twice. If your
  // provider deduplicates on the key below, set it, and the call is simply made again.
  handler({ order, cents }, { idempotencyKey }) {
    const paid = ORDERS.get(order)?.cents ?? 0;
    const earlier = [...refunds.values()].filter((each) => each.order === order);
    const left = earlier.reduce((rest, each) => rest - each.cents, paid);
    if (cents > left) return { success: false, error: `Only ${left} cents of ${order} are left to refund.` };
    refunds.set(idempotencyKey, { order, cents });
    return { success: true, order, cents };
  },
});

/** POST /v1/inputs/complaint {"order": "A-200", "text": "It arrived broken."} */
export const complaint = input({
  name: "complaint",
  schema: z.object({ order, text: z.string() }),
  handler: ({ order, text }) => ({
    name: `Complaint about ${order}`,
    instructions: "You handle a customer's complaint. Look the order up, and refund it if the goods were faulty.",
    prompt: `Order ${order}. The customer wrote: ${JSON.stringify(text)}`,
    tools: ["shop.get_order", "shop.refund"],
    metadata: { order },
    pause_timeout_seconds: 86_400,
  }),
});
