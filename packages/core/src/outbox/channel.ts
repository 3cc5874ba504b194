import type { Delivery } from "@taskherd/contract/deliveries";
import type { Json } from "@taskherd/contract/json";
import type { Core, Tx } from "../core.ts";

export type ChannelName = Delivery["channel"];

/** A row of the outbox, as its channel gets it. `attempts` includes the one that is being made. */
export interface Parcel<Payload = unknown>
  extends Pick<Delivery, "id" | "user_id" | "type" | "target" | "task_id" | "attempts" | "created_at"> {
  payload: Payload;
  /** What an earlier attempt saved, or null. */
  progress: Json;
}

/** Delivers into our own tables, in the transaction that marks the row delivered, and so exactly once. */
export interface LocalChannel<Payload = unknown> {
  name: ChannelName;
  /** The owner's lock is held. Throwing undoes its writes, and it is tried again later. */
  deliver(tx: Tx, parcel: Parcel<Payload>): Promise<void>;
}

/** Delivers over the network, under a lease and outside any transaction, and so at least once. */
export interface RemoteChannel<Payload = unknown> {
  name: ChannelName;
  /** How many rows of one lane a worker sends at once. "in order" is one at a time, fleet-wide, and none overtakes. */
  perLane: number | "in order";
  /** The longest back-off. Default: four hours. */
  maxBackoffMs?: number;
  /** Returning means delivered. Any error means another try after a back-off, but see `RetryLater` and `Undeliverable`. */
  send(core: Core, parcel: Parcel<Payload>, attempt: Attempt): Promise<void>;
}

export interface Attempt {
  /** Aborts when the lease is lost, or the worker cannot wait any longer to stop. */
  signal: AbortSignal;
  /** Becomes `progress` of later attempts. Throws if the lease is lost. */
  saveProgress(progress: Json): Promise<void>;
}

/** The receiver said when to come back. */
export class RetryLater extends Error {
  readonly afterMs: number;

  constructor(message: string, afterMs: number) {
    super(message);
    this.afterMs = afterMs;
  }
}

/** Trying again cannot help. The row fails now, and its lane moves on. */
export class Undeliverable extends Error {}

export const choreOf = (channel: ChannelName): string => `deliver-${channel}`;
