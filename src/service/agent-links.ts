import type { Logger } from "pino";
import type { WebSocket } from "ws";
import { z } from "zod";
import { messageOf } from "../model/errors.js";
import { Refused } from "../model/refused.js";
import type { AgentStatus } from "../model/reports.js";
import type { AgentMessage, LogRequest, RootMessage } from "../protocol/agent-link.js";
import { agentMessageSchema } from "../protocol/agent-message.js";
import { Unreachable } from "../protocol/client.js";
import type { RootService } from "./root-service.js";

const LOG_TIMEOUT_MS = 10_000;

type LogAnswer = Extract<AgentMessage, { type: "log" }>;

function send(socket: WebSocket | undefined, message: RootMessage): void {
  socket?.send(JSON.stringify(message));
}

/** The connections that agents have opened. The root service never dials an agent, so logs come this way too. */
export class AgentLinks {
  private readonly sockets = new Map<string, WebSocket>();
  private readonly awaitedLogs = new Map<number, (answer: LogAnswer) => void>();
  private lastLogId = 0;

  constructor(
    private readonly service: RootService,
    private readonly log: Logger,
  ) {
    service.events.on("orders", (address, orders) => send(this.sockets.get(address), { type: "orders", orders }));
  }

  accept(socket: WebSocket): void {
    socket.on("message", (data) => {
      try {
        const message = agentMessageSchema.parse(JSON.parse(String(data)));
        if (message.type === "status") this.hear(socket, message.status);
        else this.awaitedLogs.get(message.id)?.(message);
      } catch (error) {
        this.turnAway(socket, error);
      }
    });
  }

  readLog(address: string, request: LogRequest): Promise<LogAnswer> {
    const socket = this.sockets.get(address);
    const silent = new Refused("server_unreachable", `the log is on ${address}, whose agent does not answer`);
    if (!socket) return Promise.reject(silent);
    const id = ++this.lastLogId;
    let timer: NodeJS.Timeout;
    return new Promise<LogAnswer>((resolve, reject) => {
      timer = setTimeout(reject, LOG_TIMEOUT_MS, silent).unref();
      this.awaitedLogs.set(id, resolve);
      send(socket, { type: "readLog", id, ...request });
    }).finally(() => {
      clearTimeout(timer);
      this.awaitedLogs.delete(id);
    });
  }

  private hear(socket: WebSocket, status: AgentStatus): void {
    const { address } = status;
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
