import type { IncomingMessage } from "node:http";
import { WebSocket } from "ws";
import { OperationError } from "../../model/errors.js";
import { formatDuration } from "../../model/quantities.js";
import { printable } from "../../model/text.js";
import { withBuffer } from "./blocks.js";
import type { SenderOptions } from "./contract.js";
import { ConnectionLost, causeOf } from "./failures.js";
import { MAX_FRAME_BYTES, type Patience, PROTOCOL_VERSION } from "./limits.js";
import type { Meter } from "./meter.js";
import {
  authorizationOf,
  decodeFrame,
  encodeFrame,
  type Request,
  type ResultOf,
  resultSchemas,
  urlPathOf,
  VERSION_HEADER,
  watchForSilence,
} from "./wire.js";

type Destination = Pick<SenderOptions, "to" | "migrationId" | "secret">;

/** The sender's end of one connection. Any failure ends it, and fails every request with the same reason. */
export class Connection {
  /** Whether the handshake was ever completed. */
  wasOpened = false;
  /** Whether the destination has stored any data that came this way. */
  hasStored = false;
  private readonly ending = new AbortController();
  private readonly peer: WebSocket;
  private readonly opened: Promise<void>;
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(reason: unknown): void }>();
  private answerTimer: NodeJS.Timeout | undefined;
  private lastId = 0;

  constructor(
    private readonly destination: Destination,
    private readonly meter: Meter,
    private readonly patience: Patience,
  ) {
    const { to, migrationId, secret } = destination;
    this.peer = new WebSocket(`ws://${to}${urlPathOf(migrationId)}`, {
      headers: { authorization: authorizationOf(secret), [VERSION_HEADER]: String(PROTOCOL_VERSION) },
      handshakeTimeout: patience.silenceMs,
      maxPayload: MAX_FRAME_BYTES,
      perMessageDeflate: false,
      // Masks protect proxies from scripts in browsers. With a mask of zeros, both ends skip a pass over the data.
      generateMask: (mask) => mask.fill(0),
    });
    this.opened = new Promise((resolve) => {
      this.peer.once("open", resolve);
      this.signal.addEventListener("abort", () => resolve());
    });
    this.peer.on("upgrade", ({ socket }) => {
      this.wasOpened = true;
      const silence = new ConnectionLost(`it was silent for ${formatDuration(patience.silenceMs)}`);
      watchForSilence(this.peer, socket, patience.silenceMs, () => this.end(silence));
    });
    this.peer.on("unexpected-response", (_request, response) => this.end(refusalOf(destination, response)));
    this.peer.on("message", (frame) => this.receive(frame));
    this.peer.on("error", (error) => this.end(new ConnectionLost(causeOf(error))));
    this.peer.on("close", () => this.end(new ConnectionLost("the connection was closed")));
  }

  /** Aborted, with the reason, when the connection ends. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  async ask<Asked extends Request>(request: Asked, data?: Buffer): Promise<ResultOf<Asked["type"]>> {
    const id = ++this.lastId;
    const exchange = (room?: Buffer): Promise<unknown> =>
      this.exchange(id, encodeFrame({ id, ...request }, data, room));
    const result = await (data ? withBuffer(exchange) : exchange());
    const parsed = resultSchemas[request.type].safeParse(result);
    if (!parsed.success) throw this.failure(`gave an answer to "${request.type}" that cannot be understood`);
    if (request.type === "write" || request.type === "close") this.hasStored = true;
    return parsed.data as ResultOf<Asked["type"]>;
  }

  end(reason: unknown): void {
    this.ending.abort(reason);
    this.peer.terminate();
    clearTimeout(this.answerTimer);
    for (const { reject } of this.pending.values()) reject(this.signal.reason);
    this.pending.clear();
  }

  private async exchange(id: number, frame: Buffer): Promise<unknown> {
    await this.opened;
    await this.meter.spend(frame.length, this.signal);
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.pending.set(id, { resolve, reject });
      if (this.pending.size === 1) this.awaitAnswer();
      this.peer.send(frame);
    });
  }

  private receive(frame: unknown): void {
    try {
      const { id, error, result } = decodeFrame(frame).message;
      if (error !== undefined) this.end(this.failure(printable(error.slice(0, 2000))));
      this.pending.get(id)?.resolve(result);
      this.pending.delete(id);
      this.awaitAnswer();
    } catch {
      this.end(new ConnectionLost("an answer was damaged on the way"));
    }
  }

  private awaitAnswer(): void {
    clearTimeout(this.answerTimer);
    if (this.pending.size === 0) return;
    const { answerMs } = this.patience;
    const giveUp = (): void => this.end(this.failure(`has finished no request for ${formatDuration(answerMs)}`));
    this.answerTimer = setTimeout(giveUp, answerMs);
  }

  private failure(what: string): OperationError {
    return new OperationError(`the destination ${this.destination.to} ${what}`);
  }
}

function refusalOf({ to }: Destination, { statusCode, headers }: IncomingMessage): Error {
  const version = headers[VERSION_HEADER];
  if (version === undefined) return new ConnectionLost(`what answers there is not an agent (HTTP ${statusCode})`);
  if (statusCode === 404) return new ConnectionLost("it is not expecting this move");
  if (statusCode === 401) return new OperationError(`the destination ${to} refused this move's secret`);
  return new OperationError(
    `the destination ${to} speaks version ${version} of the transfer protocol, and this agent version ${PROTOCOL_VERSION}`,
  );
}
