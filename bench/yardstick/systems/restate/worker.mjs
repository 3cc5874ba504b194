// All workers listen on one port; the kernel spreads the server's HTTP/2 connections over them.
import { createServer } from "node:http2";
import { createEndpointHandler, workflow } from "@restatedev/restate-sdk";
import { runAgent } from "../../agent/loop.mjs";
import { callModel } from "../../agent/model-client.mjs";
import { callTool } from "../../agent/workload.mjs";

const agent = workflow({
  name: "agent",
  handlers: {
    run: (ctx, prompt) =>
      runAgent(prompt, {
        model: (messages) => ctx.run("model", () => callModel(messages)),
        tool: (call) => ctx.run("tool", () => callTool(call)),
      }),
  },
});

createServer(createEndpointHandler({ services: [agent] })).listen(
  { host: "127.0.0.1", port: Number(process.env.PORT), reusePort: true },
  () => console.log("ready"),
);
