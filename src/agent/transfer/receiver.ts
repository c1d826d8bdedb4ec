import { hash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { joinAddress } from "../../model/address.js";
import { codeOf, OperationError } from "../../model/errors.js";
import type { Receiver, Reception } from "./contract.js";
import { causeOf } from "./failures.js";
import { MAX_HANDSHAKE_BYTES, MAX_STRANGERS, PATIENCE, type Patience, PROTOCOL_VERSION } from "./limits.js";
import { type Seal, Session } from "./session.js";
import { authorizationOf, PROTOCOL_NAME, urlPathOf, VERSION_HEADER } from "./wire.js";

export async function listenForTransfers(host: string, port: number, patience: Patience = PATIENCE): Promise<Receiver> {
  const receiver = new Listener(patience);
  try {
    await once(receiver.server.listen(port, host), "listening");
  } catch (error) {
    const cause = codeOf(error) === "EADDRINUSE" ? "the port is in use" : causeOf(error);
    throw new OperationError(`cannot listen on ${joinAddress(host, port)}: ${cause}`);
  }
  return receiver;
}

class Listener implements Receiver {
  readonly server = createServer({ maxHeaderSize: MAX_HANDSHAKE_BYTES });
  /** This and `sessions` are keyed by the move's URL path. */
  private readonly receptions = new Map<string, { reception: Reception; seal: Seal }>();
  private readonly sessions = new Map<string, Session>();
  /** Oldest first, each with its deadline. */
  private readonly strangers = new Map<Socket, NodeJS.Timeout>();

  constructor(private readonly patience: Patience) {
    this.server.on("connection", (socket) => this.admit(socket));
    this.server.on("request", (request) => turnAway(request.socket, 426));
    this.server.on("upgrade", (request, _socket, head) => this.upgrade(request, head));
    // A failed accept, for want of descriptors, loses one connection, whose sender dials again.
    this.server.on("error", () => {});
  }

  open(reception: Reception): void {
    const key = urlPathOf(reception.migrationId);
    const earlier = this.receptions.get(key);
    const isRepeat = earlier?.reception.secret === reception.secret && earlier.reception.folder === reception.folder;
    if (isRepeat && (earlier.seal.outcome || !reception.alreadySealed)) {
      earlier.seal.start = async () => reception.sealed();
      return;
    }
    void this.sessions.get(key)?.end();
    const outcome = reception.alreadySealed ? Promise.resolve() : undefined;
    this.receptions.set(key, { reception, seal: { outcome, start: async () => reception.sealed() } });
  }

  async shut(migrationId: number): Promise<void> {
    const key = urlPathOf(migrationId);
    const session = this.sessions.get(key);
    this.receptions.delete(key);
    await session?.end();
    if (this.sessions.get(key) === session) this.sessions.delete(key);
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.receptions.clear();
    for (const socket of this.strangers.keys()) socket.destroy();
    await Promise.all([closed, ...[...this.sessions.values()].map((session) => session.end())]);
  }

  /** The oldest stranger makes room, so that idle connections cannot lock a sender out. */
  private admit(socket: Socket): void {
    const [oldest] = this.strangers.keys();
    if (oldest && this.strangers.size >= MAX_STRANGERS) {
      this.forget(oldest);
      oldest.destroy();
    }
    const deadline = setTimeout(() => socket.destroy(), this.patience.silenceMs);
    this.strangers.set(socket, deadline);
    socket.on("error", () => socket.destroy());
    socket.once("close", () => this.forget(socket));
  }

  private forget(socket: Socket): void {
    clearTimeout(this.strangers.get(socket));
    this.strangers.delete(socket);
  }

  private upgrade(request: IncomingMessage, head: Buffer): void {
    const { socket, headers, url: key = "" } = request;
    const open = this.receptions.get(key);
    if (headers[VERSION_HEADER] !== String(PROTOCOL_VERSION)) turnAway(socket, 426);
    else if (!open) turnAway(socket, 404);
    else if (!isSameSecret(headers.authorization ?? "", authorizationOf(open.reception.secret))) turnAway(socket, 401);
    else {
      this.forget(socket);
      socket.write(`HTTP/1.1 101 ${STATUS_CODES[101]}\r\nconnection: upgrade\r\nupgrade: ${PROTOCOL_NAME}\r\n\r\n`);
      const earlierEnded = this.sessions.get(key)?.end() ?? Promise.resolve();
      const link = { socket, head, silenceMs: this.patience.silenceMs };
      this.sessions.set(key, new Session(link, open.reception.folder, open.seal, earlierEnded));
    }
  }
}

function turnAway(socket: Socket, status: number): void {
  const headers = `${VERSION_HEADER}: ${PROTOCOL_VERSION}\r\nconnection: close\r\ncontent-length: 0`;
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n`, () => socket.destroy());
}

function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}
