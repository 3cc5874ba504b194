import { EventEmitter, once } from "node:events";

/** The requests that a server of ours has had. */
export class Arrivals<Request> {
  requests: Request[] = [];
  #events = new EventEmitter().setMaxListeners(0);

  /** The request with this index, or the first that matches, whether it has come already or is still to come. */
  async request(which: number | ((request: Request) => unknown) = 0): Promise<Request> {
    for (;;) {
      const found = typeof which === "number" ? this.requests[which] : this.requests.find(which);
      if (found) return found;
      await once(this.#events, "request");
    }
  }

  protected record(request: Request) {
    this.requests.push(request);
    this.#events.emit("request");
  }
}
