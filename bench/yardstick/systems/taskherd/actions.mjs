import { action } from "taskherd";
import { z } from "zod";

export const echo = action({
  name: "echo",
  description: "Returns the text it is given.",
  schema: z.object({ text: z.string() }),
  handler: ({ text }) => text,
});
