import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import type { Draft } from "./draft.ts";
import { streamFailure } from "./failures.ts";
import type { Wire } from "./protocols/protocol.ts";

/** Turns the bytes of a 2xx response into a draft: server-sent events, JSON lines, or one JSON document. */
export class BodyReader {
  private readonly decoder = new StringDecoder();
  private readonly draft: Draft;
  private readonly framing: Wire["framing"];
  private readonly read: (payload: never) => void;
  private feed: ((text: string) => void) | undefined;
  private document = "";
  private line = "";

  constructor(wire: Wire, draft: Draft) {
    this.draft = draft;
    this.framing = wire.framing;
    this.read = wire.reader(draft);
  }

  /** Throws if a payload is not what the protocol describes. */
  write(chunk: Buffer): void {
    let text = this.decoder.write(chunk);
    if (!this.feed) {
      text = text.trimStart();
      if (text === "") return;
      this.feed = this.feederFor(text);
    }
    this.feed(text);
  }

  end(): void {
    if (this.draft.closed) return;
    // The last event or line may lack its ending.
    this.feed?.("\n\n");
    if (this.document.trim()) this.take(this.document);
  }

  private feederFor(start: string): (text: string) => void {
    if (this.framing === "lines") return (text) => this.feedLines(text);
    // Some servers answer a streamed request in one piece, under either content type.
    if (start[0] !== "{") return createParser({ onEvent: (event) => this.takeEvent(event) }).feed;
    return (text) => {
      this.document += text;
    };
  }

  private feedLines(text: string): void {
    const lines = text.split("\n");
    const rest = lines.pop();
    for (const ending of lines) {
      const line = this.line + ending;
      this.line = "";
      if (line.startsWith("{") && line.trimEnd().endsWith("}")) this.take(line);
      else this.document += line;
    }
    this.line += rest;
  }

  private takeEvent({ event, data }: EventSourceMessage): void {
    const { draft } = this;
    if (data.startsWith("{")) this.take(data, event === "error");
    else if (event === "error") draft.failure ??= streamFailure(data);
    else if (data.startsWith("[DONE]")) {
      // Some servers give no finish reason, so this alone ends a reply that has begun.
      draft.whole ||= draft.text !== "" || draft.calls.length > 0;
      draft.closed = true;
    } else if (data.trimStart().startsWith("{")) this.take(data);
  }

  private take(json: string, isError = false): void {
    if (this.draft.closed || this.draft.failure) return;
    const payload = JSON.parse(json);
    if (isError) this.draft.failure = streamFailure(payload);
    else this.read(payload as never);
  }
}
