import { lookup } from "node:dns";
import { connect, isIP, isIPv6, type LookupFunction, type Socket } from "node:net";
import { StartupError } from "../errors.ts";
import { canonicalHost, isPublicAddress } from "./addresses.ts";

/** Why a request got no answer. Trying again may help after `timeout` and `network`. */
export class NetError extends Error {
  readonly kind: "refused" | "redirects" | "timeout" | "network";

  constructor(kind: NetError["kind"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

const notPublic = (host: string): NetError =>
  new NetError("refused", `${host} is not a public address. An operator can allow it in TASKHERD_ALLOW_HOSTS.`);

/** Gives `host` or `host port`. */
function parseAllowed(entry: string): string {
  const [, host = "", port] = /^(\[.+\]|[^\s:/@*?#]+)(?::(\d+))?$/.exec(isIPv6(entry) ? `[${entry}]` : entry) ?? [];
  if (!host || !URL.canParse(`http://${host}:${port ?? ""}`)) {
    throw new StartupError(`TASKHERD_ALLOW_HOSTS: "${entry}" is not a host or host:port, such as wiki.internal:8080`);
  }
  const name = canonicalHost(new URL(`http://${host}`).hostname);
  return port ? `${name} ${Number(port)}` : name;
}

/** Decides which hosts users and models may reach: public ones, and those that the operator lists. */
export class AddressGuard {
  readonly #allowed: Set<string>;

  constructor(allowHosts: string) {
    const entries = allowHosts.split(",").map((entry) => entry.trim());
    this.#allowed = new Set(entries.filter(Boolean).map(parseAllowed));
  }

  /** Whether the operator listed this host, on any port. */
  lists(host: string): boolean {
    return [...this.#allowed].some((entry) => entry.split(" ")[0] === host);
  }

  /** Refuses what is plain without DNS. A name that passes is judged by `lookup` when it is connected to. */
  refusal(host: string, port: number): NetError | undefined {
    const name = canonicalHost(host);
    if (this.#allows(name, port)) return undefined;
    const local = /(^|\.)localhost$/.test(name);
    const reachable = local
      ? this.#reaches("127.0.0.1", port) || this.#reaches("::1", port)
      : !isIP(name) || isPublicAddress(name);
    return reachable ? undefined : notPublic(host);
  }

  /** The socket connects to the very addresses that were checked, so a second DNS answer cannot differ. */
  lookup(port: number): LookupFunction {
    return (host, options, done) =>
      lookup(host, { ...options, all: true }, (error, found) => {
        if (error) return done(error, []);
        const listed = this.#allows(canonicalHost(host), port);
        const usable = found.filter(({ address }) => listed || this.#reaches(address, port));
        const [first] = usable;
        if (!first) return done(notPublic(host), []);
        return options.all ? done(null, usable) : done(null, first.address, first.family);
      });
  }

  /** A refusal is thrown, or emitted by the socket when it took DNS to tell. */
  connect(host: string, port: number): Socket {
    const refusal = this.refusal(host, port);
    if (refusal) throw refusal;
    return connect({ host: canonicalHost(host), port, lookup: this.lookup(port) });
  }

  #allows(name: string, port: number): boolean {
    return this.#allowed.has(name) || this.#allowed.has(`${name} ${port}`);
  }

  #reaches(address: string, port: number): boolean {
    return isPublicAddress(address) || this.#allows(canonicalHost(address), port);
  }
}
