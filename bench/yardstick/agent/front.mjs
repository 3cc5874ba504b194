// The HTTP front that all systems share: POST /tasks {prompt} -> {id}, GET /tasks/:id -> {status, result}.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** `submit(id, prompt)` resolves once the task is durable; `read(id)` gives `{status, result}` or undefined. */
export function serveFront({ submit, read }) {
  async function route(request) {
    if (request.method === "POST" && request.url === "/tasks") {
      const id = randomUUID();
      await submit(id, (await json(request)).prompt);
      return [201, { id }];
    }
    const task = request.url.startsWith("/tasks/") && (await read(request.url.slice("/tasks/".length)));
    return task ? [200, task] : [404, { error: "not found" }];
  }

  createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    const [status, body] = await route(request).catch((error) => [500, { error: String(error) }]);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  }).listen(Number(process.env.PORT), "127.0.0.1", () => console.log("ready"));
}
