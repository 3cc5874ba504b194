// Ordinary activities: a local activity's result is not stored until its workflow task ends, so it is no durable step.
import { proxyActivities } from "@temporalio/workflow";
import { runAgent } from "../../agent/loop.mjs";

const { model, tool } = proxyActivities({ startToCloseTimeout: "5 minutes" });

export const agent = (prompt) => runAgent(prompt, { model, tool });
