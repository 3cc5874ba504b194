// The ceiling with the peers' model client: the gap to "ceiling" is the price of the openai SDK.
export default {
  start: async (stack) => ({ url: await stack.front("ceiling/server.mjs", { MODEL_CLIENT: "openai" }) }),
};
