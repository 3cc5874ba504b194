import { Pool } from "undici";
import { serveFront } from "../../agent/front.mjs";

const NOT_READY = 470;
const ingress = new Pool(process.env.INGRESS_URL);

serveFront({
  async submit(id, prompt) {
    const { statusCode, body } = await ingress.request({
      method: "POST",
      path: `/agent/${id}/run/send`,
      headers: { "content-type": "application/json" },
      body: JSON.stringify(prompt),
    });
    const text = await body.text();
    if (statusCode >= 300) throw new Error(`ingress answered ${statusCode}: ${text}`);
  },
  async read(id) {
    const { statusCode, body } = await ingress.request({ method: "GET", path: `/restate/workflow/agent/${id}/output` });
    const result = await body.json();
    if (statusCode === NOT_READY) return { status: "running" };
    return { status: statusCode === 200 ? "completed" : "failed", result };
  },
});
