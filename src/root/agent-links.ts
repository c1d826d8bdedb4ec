import type { IncomingHttpHeaders } from "node:http";
import type { Logger } from "pino";
import type { WebSocket } from "ws";
import { z } from "zod";
import { Unreachable } from "../client/client.js";
import { messageOf } from "../model/errors.js";
import { Refused } from "../model/refused.js";
import type { AgentMessage, Errand, RootMessage } from "../protocol/agent/link.js";
import { agentMessageSchema, HELD_HEADER, heartbeatSchema, LINK_HEADER, LINK_VERSION } from "../protocol/agent/link.js";

import type { AgentStatus, Sender } from "../protocol/agent/reports.js";
import { gatekeeperOf } from "./access/gatekeeper.js";
import { checkSpeaksFor } from "./core/tokens/agent-tokens.js";
import type { TokenRecord } from "./core/tokens/token-record.js";
import { Inbox } from "./inbox.js";
import { ordersMessage } from "./orders-message.js";
import type { RootService } from "./root-service.js";

const ERRAND_TIMEOUT_MS = 7000;

type Answer = Extract<AgentMessage, { type: "answer" }>;

function send(socket: WebSocket | undefined, message: RootMessage): void {
  socket?.send(JSON.stringify(message));
}

/** The connections that agents have opened. The root service never dials an agent, so logs and input go this way too. */
export class AgentLinks {
  private readonly sockets = new Map<string, WebSocket>();
  private readonly awaited = new Map<number, { readonly from: WebSocket; take(answer: Answer): void }>();
  /** The digest of the units that each was last sent, or else has said that it holds. */
  private readonly held = new WeakMap<WebSocket, string | undefined>();
  private readonly inbox = new Inbox();
  private knowRoutes = new WeakSet<WebSocket>();
  private lastErrandId = 0;

  constructor(
    private readonly service: RootService,
    private readonly log: Logger,
  ) {
    service.events.on("orders", (address, orders) => {
      const socket = this.sockets.get(address);
      if (socket && service.routes && !this.knowRoutes.has(socket)) {
        this.knowRoutes.add(socket);
        send(socket, service.routes);
      }
      if (!socket) return;
      const { text, held } = ordersMessage(orders, this.held.get(socket));
      socket.send(text);
      this.held.set(socket, held);
    });
    service.events.on("routes", (news) => {
      const text = JSON.stringify(news);
      for (const socket of this.sockets.values()) if (this.knowRoutes.has(socket)) socket.send(text);
    });
    service.events.on("deposed", () => {
      this.knowRoutes = new WeakSet();
    });
  }

  accept(socket: WebSocket, caller: TokenRecord, headers: IncomingHttpHeaders): void {
    const [isSameVersion, held] = [headers[LINK_HEADER] === LINK_VERSION, headers[HELD_HEADER]];
    if (typeof held === "string") this.held.set(socket, held);
    socket.once(
      "close",
      gatekeeperOf(this.service).watch(caller, () => socket.terminate()),
    );
    this.inbox.listen(socket, (data) => {
      try {
        const json = JSON.parse(String(data));
        if (isSameVersion) this.take(socket, caller, agentMessageSchema.parse(json));
        else this.hearOtherVersion(socket, caller, heartbeatSchema.parse(json).status);
      } catch (error) {
        this.turnAway(socket, error);
      }
    });
  }

  ask(address: string, errand: Errand, workMs: number = 0): Promise<Answer> {
    const socket = this.sockets.get(address);
    const silent = new Refused("server_unreachable", `the agent of ${address} does not answer`);
    if (!socket) return Promise.reject(silent);
    const id = ++this.lastErrandId;
    let timer: NodeJS.Timeout;
    return new Promise<Answer>((resolve, reject) => {
      timer = setTimeout(reject, workMs + ERRAND_TIMEOUT_MS, silent).unref();
      const take = (answer: Answer): void =>
        answer.error === undefined
          ? resolve(answer)
          : reject(new Refused("not_allowed", `${address}: ${answer.error}`));
      this.awaited.set(id, { from: socket, take });
      send(socket, { ...errand, id });
    }).finally(() => {
      clearTimeout(timer);
      this.awaited.delete(id);
    });
  }

  private take(socket: WebSocket, caller: TokenRecord, message: AgentMessage): void {
    if (message.type === "status") this.hear(socket, caller, message.status);
    else if (this.awaited.get(message.id)?.from === socket) this.awaited.get(message.id)?.take(message);
  }

  /** It gets no order and no errand. Every release takes this refusal as a reason to hold on, and to keep calling. */
  private hearOtherVersion(socket: WebSocket, caller: TokenRecord, sender: Sender): void {
    checkSpeaksFor(caller, sender);
    this.service.hearOtherVersion(sender);
    const message =
      "the root service is of another version, so workloads stay as they are until this agent is upgraded";
    send(socket, { type: "refused", code: "server_closed", message });
  }

  private hear(socket: WebSocket, caller: TokenRecord, status: AgentStatus): void {
    const { address } = status;
    checkSpeaksFor(caller, status);
    this.service.hear(status);
    const earlier = this.sockets.get(address);
    if (earlier === socket) return;
    this.sockets.set(address, socket);
    earlier?.terminate();
    socket.once("close", () => {
      if (this.sockets.get(address) !== socket) return;
      this.sockets.delete(address);
      this.service.disconnected(address);
    });
  }

  private turnAway(socket: WebSocket, error: unknown): void {
    if (error instanceof Unreachable) return;
    if (error instanceof Refused) send(socket, { type: "refused", code: error.code, message: error.message });
    else if (error instanceof z.ZodError)
      send(socket, { type: "refused", code: "bad_request", message: z.prettifyError(error) });
    this.log.warn(error instanceof Refused ? {} : { err: error }, `turned an agent away: ${messageOf(error)}`);
    socket.close();
  }
}
