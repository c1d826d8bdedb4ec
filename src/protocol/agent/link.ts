// The WebSocket that an agent opens to the root service. Each message is one JSON object.
import type { Orders } from "../../model/orders.js";
import type { RefusalCode } from "../../model/refused.js";
import type { AgentStatus } from "../../model/reports.js";
import type { LogStream } from "../../model/workload.js";

export const AGENT_LINK_PATH = "/v1/agent";
export const MAX_LINK_MESSAGE_BYTES = 64 * 1024 * 1024;
export const MAX_LOG_CHUNK_BYTES = 1024 * 1024;

interface LogRequest {
  readonly log: string;
  readonly stream: LogStream;
  /** True for a reader that must get every byte. */
  readonly hold: boolean;
  readonly offset: number;
}

export interface InputChunk {
  readonly taskId: number;
  readonly offset: number;
  readonly base64: string;
  readonly last: boolean;
}

/** What the root service passes on from a client. The agent's answer has the same `id`. */
export type Errand = ({ readonly type: "readLog" } & LogRequest) | ({ readonly type: "writeInput" } & InputChunk);

export type RootMessage =
  | { readonly type: "orders"; readonly orders: Orders }
  | { readonly type: "refused"; readonly code: RefusalCode | "bad_request"; readonly message: string }
  | (Errand & { readonly id: number });

export type AgentMessage =
  | { readonly type: "status"; readonly status: AgentStatus }
  | {
      readonly type: "answer";
      readonly id: number;
      readonly offset: number;
      readonly base64: string;
      readonly error?: string | undefined;
    };
