import { request as httpRequest, type IncomingMessage } from "node:http";
import { splitAddress } from "../../model/address.js";
import { OperationError } from "../../model/errors.js";
import { formatDuration } from "../../model/quantities.js";
import { printable } from "../../model/text.js";
import { bytesIn, Channel, frameOf } from "./channel.js";
import type { SenderOptions } from "./contract.js";
import { ConnectionLost, causeOf } from "./failures.js";
import { type Patience, PROTOCOL_VERSION } from "./limits.js";
import type { Meter } from "./meter.js";
import {
  authorizationOf,
  type Envelope,
  PROTOCOL_NAME,
  type Request,
  type ResultOf,
  resultSchemas,
  urlPathOf,
  VERSION_HEADER,
} from "./wire.js";

type Destination = Pick<SenderOptions, "to" | "migrationId" | "secret">;

/** The sender's end of one connection. Any failure ends it, and fails every request with the same reason. */
export class Connection {
  /** Whether the destination has stored any data that came this way. */
  hasStored = false;
  private readonly ending = new AbortController();
  private channel: Channel | undefined;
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
    const headers = {
      connection: "upgrade",
      upgrade: PROTOCOL_NAME,
      authorization: authorizationOf(secret),
      [VERSION_HEADER]: PROTOCOL_VERSION,
    };
    const handshake = httpRequest({ ...splitAddress(to), path: urlPathOf(migrationId), headers, agent: false }).end();
    const deadline = setTimeout(() => this.end(new ConnectionLost("the handshake timed out")), patience.silenceMs);
    handshake.on("error", (error) => this.end(new ConnectionLost(causeOf(error))));
    handshake.on("response", (response) => this.end(refusalOf(destination, response)));
    this.opened = new Promise<void>((resolve) => {
      handshake.on("upgrade", (_response, socket, head) => {
        this.channel = new Channel(socket, head, patience.silenceMs, {
          message: (answer) => this.receive(answer),
          lost: (reason) => this.end(reason),
        });
        resolve();
      });
      this.signal.addEventListener("abort", () => {
        handshake.destroy();
        resolve();
      });
    }).then(() => clearTimeout(deadline));
  }

  /** Whether the handshake was ever completed. */
  get wasOpened(): boolean {
    return this.channel !== undefined;
  }

  /** Aborted, with the reason, when the connection ends. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  async ask<Asked extends Request>(request: Asked, data?: Buffer): Promise<ResultOf<Asked["type"]>> {
    const id = ++this.lastId;
    const result = await this.exchange(id, frameOf({ id, ...request }, data));
    const parsed = resultSchemas[request.type].safeParse(result);
    if (!parsed.success) throw this.failure(`gave an answer to "${request.type}" that cannot be understood`);
    if (request.type === "write" || request.type === "close") this.hasStored = true;
    return parsed.data as ResultOf<Asked["type"]>;
  }

  end(reason: unknown): void {
    this.ending.abort(reason);
    this.channel?.close();
    clearTimeout(this.answerTimer);
    for (const { reject } of this.pending.values()) reject(this.signal.reason);
    this.pending.clear();
  }

  private async exchange(id: number, frame: Buffer[]): Promise<unknown> {
    await this.opened;
    await this.meter.spend(bytesIn(frame), this.signal);
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.pending.set(id, { resolve, reject });
      if (this.pending.size === 1) this.awaitAnswer();
      this.channel?.send(frame);
    });
  }

  private receive({ id, error, result }: Envelope): void {
    if (error !== undefined) this.end(this.failure(printable(error.slice(0, 2000))));
    this.pending.get(id)?.resolve(result);
    this.pending.delete(id);
    this.awaitAnswer();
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
