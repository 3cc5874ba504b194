export default {
  start: async (stack) => ({ url: await stack.front("ceiling/server.mjs", { MODEL_CLIENT: "undici" }) }),
};
