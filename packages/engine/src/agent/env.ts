import type { Settings } from "@taskherd/contract/settings";
import type { Message } from "../model.ts";

export type LoopSettings = Settings["tasks"]["loopDetection"];

/** What the agent program needs besides the journal. The functions are live, so only `next` may call them. */
export interface AgentEnv {
  /** A chat's earlier turns. The same on every claim. */
  history?: readonly Message[];
  /** Rides on the prompt. The same on every claim; steers and forks carry their own. */
  currentTime?: string;
  /** Whether calls of this tool may run beside each other. */
  overlaps(name: string): boolean;
  loopDetection(): LoopSettings;
  contextWindow(): number | undefined;
  /** The size of the system prompt and the tools. */
  overheadTokens(): number;
}
