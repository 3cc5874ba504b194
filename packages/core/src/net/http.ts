import { Agent as PlainAgent } from "node:http";
import { Agent as SecureAgent } from "node:https";
import { portOf } from "./addresses.ts";
import { exchange, type HttpRequest, type HttpResponse, parseHttpUrl } from "./exchange.ts";
import { AddressGuard, type NetError } from "./guard.ts";

/** The HTTP client for every URL that a user or a model supplies. */
export class GuardedHttp {
  readonly #guard: AddressGuard;
  // Agents of its own, so that no connection made without the guard is ever reused here.
  readonly #plain = new PlainAgent();
  readonly #secure = new SecureAgent();

  constructor(allowHosts: string) {
    this.#guard = new AddressGuard(allowHosts);
  }

  /** Why `request` is sure to refuse this URL, judged without DNS. For rejecting it when it is submitted. */
  refusal(text: string): string | undefined {
    try {
      const url = parseHttpUrl(text);
      return this.#guard.refusal(url.hostname, portOf(url))?.message;
    } catch (error) {
      return (error as NetError).message;
    }
  }

  request(url: string, request: HttpRequest = {}): Promise<HttpResponse> {
    return exchange(url, request, (hop) => {
      const refusal = this.#guard.refusal(hop.hostname, portOf(hop));
      if (refusal) throw refusal;
      return { agent: hop.protocol === "https:" ? this.#secure : this.#plain, lookup: this.#guard.lookup(portOf(hop)) };
    });
  }
}
