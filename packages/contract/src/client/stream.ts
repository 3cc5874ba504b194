import { createParser, type EventSourceMessage } from "eventsource-parser";
import { isPassing } from "./errors.ts";
import { Attempt, backOff, type Connection } from "./http.ts";

/** Several keep-alives long. */
const SILENCE_MS = 60_000;

export interface StreamOptions {
  signal?: AbortSignal;
  /** Told each time that the stream opens or drops. */
  onConnection?(connected: boolean): void;
}

interface Stream<T> extends StreamOptions {
  path: string;
  query?: object;
  lastEventId?: string;
  /** Asked when the server closes the stream, with the last event of that connection. */
  isOver?(last: T | undefined): Promise<boolean>;
}

async function* messagesOf(attempt: Attempt, response: Response): AsyncGenerator<EventSourceMessage> {
  if (!response.body) return;
  const arrived: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => arrived.push(message) });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (;;) {
    const { done, value } = await attempt.within(reader.read());
    if (done) return;
    parser.feed(value);
    yield* arrived.splice(0);
  }
}

/** Server-sent events. A stream that has been open is reopened for as long as it takes, from the last id seen. */
export async function* streamEvents<T>(connection: Connection, stream: Stream<T>): AsyncGenerator<T> {
  const { path, query, signal, onConnection } = stream;
  let { lastEventId } = stream;
  let retries = connection.retries ?? 3;
  for (let failures = 0; ; failures++) {
    const headers = { accept: "text/event-stream", ...(lastEventId && { "last-event-id": lastEventId }) };
    const attempt = new Attempt(connection, { query, headers, signal, timeoutMs: SILENCE_MS });
    try {
      const response = await attempt.send("GET", path);
      retries = Number.POSITIVE_INFINITY;
      failures = 0;
      onConnection?.(true);
      let last: T | undefined;
      for await (const message of messagesOf(attempt, response)) {
        lastEventId = message.id ?? lastEventId;
        last = JSON.parse(message.data) as T;
        yield last;
      }
      if (await stream.isOver?.(last)) return;
    } catch (error) {
      if (failures >= retries || !isPassing(error)) throw error;
    } finally {
      attempt.close();
    }
    onConnection?.(false);
    await backOff(failures, signal);
  }
}
