import { UserFeed } from "@taskherd/core/chat/feed";
import { EventStream } from "../sse.ts";
import type { App, Services } from "../types.ts";

export function eventRoutes(app: App, { core, closing }: Services): void {
  const feed = new UserFeed(core);
  app.get("/v1/events", { config: { streams: true } }, (request, reply) => {
    const unfollow = feed.follow(request.owner, new EventStream(reply, closing, () => unfollow()));
    return reply;
  });
}
