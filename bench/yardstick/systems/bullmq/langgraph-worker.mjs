// The loop as a two-node graph, checkpointed synchronously after every node.
import { Annotation, DeltaChannel, END, START, StateGraph } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { callModel } from "../../agent/model-client.mjs";
import { callTool } from "../../agent/workload.mjs";
import { pool, serveTasks } from "./tasks.mjs";

const checkpointer = new PostgresSaver(pool);
if (process.env.WORKER_INDEX === "0") await checkpointer.setup();

// The delta channel (beta) stores only what each node added; the standard one stores the whole history each time.
const State = Annotation.Root({
  messages:
    process.env.CHANNEL === "delta"
      ? () => new DeltaChannel((history, additions) => history.concat(...additions))
      : Annotation({ reducer: (history, added) => history.concat(added), default: () => [] }),
  usage: Annotation(),
});

const graph = new StateGraph(State)
  .addNode("model", async ({ messages }) => {
    const { message, usage } = await callModel(messages);
    return { messages: [message], usage };
  })
  .addNode("tools", async ({ messages }) => ({ messages: await Promise.all(messages.at(-1).tool_calls.map(callTool)) }))
  .addEdge(START, "model")
  .addConditionalEdges("model", ({ messages }) => (messages.at(-1).tool_calls ? "tools" : END), ["tools", END])
  .addEdge("tools", "model")
  .compile({ checkpointer });

await serveTasks(async (id, prompt, isRetry) => {
  const config = { configurable: { thread_id: id }, durability: "sync", recursionLimit: 10_000 };
  const resume = isRetry && (await checkpointer.getTuple(config));
  const { messages } = await graph.invoke(resume ? null : { messages: [{ role: "user", content: prompt }] }, config);
  return messages.at(-1).content;
});
