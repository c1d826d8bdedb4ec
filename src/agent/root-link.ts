import WebSocket from "ws";
import { codeOf, messageOf } from "../model/errors.js";
import {
  AGENT_LINK_PATH,
  type AgentMessage,
  MAX_LINK_MESSAGE_BYTES,
  type RootMessage,
} from "../protocol/agent-link.js";
import type { RootAccess } from "../protocol/client.js";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 1000;
const HANDSHAKE_TIMEOUT_MS = 3000;

export interface LinkListener {
  connected(): void;
  message(message: RootMessage): void;
  /** `unauthorized`: the root service is there, and does not accept the token. */
  trouble(cause: string, unauthorized: boolean): void;
}

/** The agent's one connection to the root service. It dials again for as long as it is open. */
export class RootLink {
  private socket: WebSocket | undefined;
  private retry: NodeJS.Timeout | undefined;
  private attempts = 0;
  private unansweredSince: number | undefined;
  private closed = false;

  /** `access` is asked before each attempt, because a local root may come back on another port. */
  constructor(
    private readonly access: () => RootAccess,
    private readonly listener: LinkListener,
  ) {}

  open(): void {
    try {
      const access = this.access();
      this.dial(access.urls[this.attempts % access.urls.length] ?? "", access);
    } catch (error) {
      this.listener.trouble(messageOf(error), false);
      this.dialLater();
    }
  }

  /** Messages are dropped while there is no connection: each status is whole, and another follows. */
  send(message: AgentMessage, patienceMs: number): void {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    if (message.type === "status") this.unansweredSince ??= Date.now();
    // A connection through a partition can stay silent for many minutes after the partition has healed.
    if (Date.now() - (this.unansweredSince ?? Date.now()) > patienceMs) this.socket.terminate();
    else this.socket.send(JSON.stringify(message));
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.retry);
    this.socket?.terminate();
  }

  private dial(url: string, { token, ca }: RootAccess): void {
    const headers = { authorization: `Bearer ${token}` };
    const socket = new WebSocket(url + AGENT_LINK_PATH, {
      headers,
      ca,
      handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
      maxPayload: MAX_LINK_MESSAGE_BYTES,
    });
    this.socket = socket;
    this.unansweredSince = undefined;
    socket.on("open", () => this.listener.connected());
    socket.on("message", (data) => {
      const message: RootMessage = JSON.parse(String(data));
      this.unansweredSince = undefined;
      if (message.type === "orders") this.attempts = 0;
      this.listener.message(message);
    });
    socket.on("error", (error) => {
      const unauthorized = error.message.endsWith(" 401");
      const cause = codeOf(error) === "ECONNREFUSED" ? "nothing is listening there" : error.message;
      const message = unauthorized
        ? `the root service at ${url} does not accept the token`
        : `cannot reach the root service at ${url}: ${cause}`;
      if (!this.closed) this.listener.trouble(message, unauthorized);
    });
    socket.on("close", () => this.dialLater());
  }

  private dialLater(): void {
    if (this.closed) return;
    this.retry = setTimeout(() => this.open(), Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.attempts));
    this.attempts += 1;
  }
}
