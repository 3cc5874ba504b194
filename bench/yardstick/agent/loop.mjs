/** The agent loop. Each system passes in `model` and `tool` wrapped in its own kind of durable step. */
export async function runAgent(prompt, { model, tool }) {
  const messages = [{ role: "user", content: prompt }];
  for (;;) {
    const { message } = await model(messages);
    messages.push(message);
    if (!message.tool_calls) return message.content;
    for (const call of message.tool_calls) messages.push(await tool(call));
  }
}
