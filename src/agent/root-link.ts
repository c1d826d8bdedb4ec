import type { IncomingMessage } from "node:http";
import WebSocket from "ws";
import { z } from "zod";
import { type RootAccess, RootFinder, standingOf } from "../client/root-finder.js";
import { messageOf } from "../model/errors.js";
import { connectionCause } from "../platform/tls.js";
import {
  type AgentMessage,
  HELD_HEADER,
  LINK_HEADER,
  LINK_VERSION,
  MAX_LINK_MESSAGE_BYTES,
  type RootMessage,
  rootMessageSchema,
  type UnitsPart,
} from "../protocol/agent/link.js";
import type { Orders } from "../protocol/agent/orders.js";
import { AGENT_LINK_PATH } from "../protocol/api/paths.js";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 1000;
const LONGEST_RETRY_WHILE_TOLD_MS = 5000;
/** A new leader is dialled by the whole fleet at once, and a frozen one is noticed without a timeout. */
const HANDSHAKE_TIMEOUT_MS = { alone: 3000, withStandbys: 10_000 };

/** An assignment comes whole, in its orders. */
export type LinkMessage = Exclude<RootMessage, { type: "roots" | "assignment" }>;

export interface LinkListener {
  connected(): void;
  message(message: LinkMessage): void;
  /** `unauthorized`: the root service is there, and does not accept the token. */
  trouble(cause: string, unauthorized: boolean): void;
}

/** The agent's one connection to the root service that leads. It dials again for as long as it is open. */
export class RootLink {
  private readonly finder = new RootFinder();
  /** The roots that have failed since all were last tried. */
  private readonly failed = new Set<string>();
  /** Each trouble is told once in an outage, however many roots take turns to fail. */
  private readonly told = new Set<string>();
  private stopWatching: (() => void) | undefined;
  private socket: WebSocket | undefined;
  private retry: NodeJS.Timeout | undefined;
  private attempts = 0;
  private unansweredSince: number | undefined;
  private closed = false;
  /** The last units that came, which a root service leaves out until they change. */
  private held: { readonly units: UnitsPart; readonly digest: string } | undefined;
  private measureEveryMs = 0;
  private measuredAt = 0;
  private patienceMs = 3 * LONGEST_RETRY_MS;

  /** `access` is asked before each attempt, because a local root may come back on another port. */
  constructor(
    private readonly access: () => RootAccess,
    private readonly listener: LinkListener,
  ) {}

  open(): void {
    try {
      const access = this.access();
      this.finder.use(access);
      this.dial(this.nextUrl(), access);
    } catch (error) {
      this.listener.trouble(messageOf(error), false);
      this.dialLater();
    }
  }

  /** Messages are dropped while there is no connection: the next status repeats what they said. */
  send(message: AgentMessage, patienceMs: number): void {
    this.patienceMs = patienceMs;
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    if (message.type === "status") this.unansweredSince ??= Date.now();
    // A connection through a partition can stay silent for many minutes after the partition has healed.
    if (Date.now() - (this.unansweredSince ?? Date.now()) > patienceMs) this.socket.terminate();
    else this.socket.send(JSON.stringify(message));
  }

  /** Whether the status that is about to be sent should carry measurements. */
  wantsUsage(): boolean {
    const now = performance.now();
    if (now - this.measuredAt < this.measureEveryMs) return false;
    this.measuredAt = now;
    return true;
  }

  close(): void {
    this.closed = true;
    this.hangUp();
  }

  /** Standbys that are being waited on are left in peace: one of them is about to have a whole fleet to serve. */
  private nextUrl(): string {
    const { finder, failed } = this;
    const open = finder.urls.filter((url) => !finder.isAwaited(url));
    const urls = open.length > 0 ? open : finder.urls;
    if (urls.every((url) => failed.has(url))) failed.clear();
    return urls.find((url) => !failed.has(url)) ?? "";
  }

  private hangUp(): void {
    const { socket } = this;
    this.socket = undefined;
    clearTimeout(this.retry);
    this.stopWatching?.();
    socket?.terminate();
  }

  private dial(url: string, { token, ca }: RootAccess): void {
    const { finder } = this;
    this.hangUp();
    const socket = new WebSocket(url + AGENT_LINK_PATH, {
      headers: {
        authorization: `Bearer ${token}`,
        [LINK_HEADER]: LINK_VERSION,
        ...(this.held && { [HELD_HEADER]: this.held.digest }),
      },
      ca,
      handshakeTimeout: HANDSHAKE_TIMEOUT_MS[finder.mayFailOver ? "withStandbys" : "alone"],
      maxPayload: MAX_LINK_MESSAGE_BYTES,
    });
    this.socket = socket;
    this.unansweredSince = undefined;
    this.measureEveryMs = 0;
    this.stopWatching = finder.watch(url, () => {
      this.hangUp();
      this.failed.clear();
      this.open();
    });
    let [wasAnswered, isSameVersion] = [false, false];
    socket.on("upgrade", ({ headers }) => {
      isSameVersion = headers[LINK_HEADER] === LINK_VERSION;
      finder.hear(url, headers);
    });
    socket.on("open", () => this.listener.connected());
    socket.on("message", (data) => {
      if (socket !== this.socket) return;
      if (isSameVersion) this.hear(url, String(data));
      else this.holdOn(url);
    });
    socket.on("unexpected-response", (_, response) => {
      wasAnswered = true;
      this.turnedAway(url, response);
      socket.terminate();
    });
    socket.on("error", (error) => {
      if (socket === this.socket && !wasAnswered) this.cannotReach(url, connectionCause(error, url));
    });
    socket.on("close", () => {
      if (socket !== this.socket) return;
      this.failed.add(url);
      this.dialLater();
    });
  }

  /** The link stays open, so that its heartbeats keep this server from being called lost. */
  private holdOn(url: string): void {
    this.unansweredSince = undefined;
    const cure = "upgrade the root services first, and then the agents";
    this.listener.trouble(
      `the root service at ${url} is of another version, so workloads stay as they are; ${cure}`,
      false,
    );
  }

  private hear(url: string, text: string): void {
    const message = this.parsed(url, text);
    if (!message) return;
    if (message.type === "roots") {
      this.finder.learn(url, message.urls);
      return;
    }
    this.unansweredSince = undefined;
    if (message.type === "assignment") this.hearAssignment(message);
    else if (message.type === "orders") this.hearOrders(message.orders);
    else this.listener.message(message);
  }

  private hearAssignment({ head, rest, digest, units }: Extract<RootMessage, { type: "assignment" }>): void {
    if (units) this.held = { units, digest };
    if (this.held?.digest === digest) {
      const { orders, memos } = this.held.units;
      this.hearOrders({ ...head, assignment: { ...rest, units: orders, memo: { ...rest.memo, units: memos } } });
    }
    // They were in a message that could not be read. The next handshake says what is held.
    else this.socket?.terminate();
  }

  private hearOrders(orders: Orders): void {
    this.attempts = 0;
    this.measureEveryMs = orders.measureEveryMs ?? 0;
    this.failed.clear();
    this.told.clear();
    this.listener.message({ type: "orders", orders });
  }

  private parsed(url: string, text: string): RootMessage | undefined {
    try {
      return rootMessageSchema.parse(JSON.parse(text));
    } catch (error) {
      const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      this.listener.trouble(`the root service at ${url} sent a message that cannot be read: ${cause}`, false);
      return undefined;
    }
  }

  private turnedAway(url: string, { statusCode, headers }: IncomingMessage): void {
    const standing = standingOf(headers);
    this.finder.hear(url, headers);
    if (statusCode === 401) this.listener.trouble(`the root service at ${url} does not accept the token`, true);
    else if (standing?.leads !== false) this.cannotReach(url, `it answers HTTP ${statusCode}`);
    else if (!standing.leader) this.cannotReach(url, "it is a standby, and knows of no leader");
  }

  private cannotReach(url: string, cause: string): void {
    const message = `cannot reach the root service at ${url}: ${cause}`;
    if (!this.told.has(message)) this.listener.trouble(message, false);
    this.told.add(message);
  }

  private dialLater(): void {
    if (this.closed) return;
    // A standby that takes over will say so, and a whole fleet's attempts would only slow it.
    const isTold = this.attempts > 0 && this.finder.urls.some((url) => this.finder.isAwaited(url));
    const delayMs = isTold
      ? Math.min(LONGEST_RETRY_WHILE_TOLD_MS, this.patienceMs / 3)
      : Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.attempts);
    this.retry = setTimeout(() => this.open(), delayMs);
    this.attempts += 1;
  }
}
