import type { Socket } from "node:net";
import { codeOf, OperationError } from "../../../model/errors.js";
import { showPath } from "./beneath.js";
import { Channel, frameOf } from "./channel.js";
import type { Reception } from "./contract.js";
import { Copy } from "./copy.js";
import { causeOf } from "./failures.js";
import { MAX_JSON_BYTES, MAX_PENDING_REQUESTS } from "./limits.js";
import { type Envelope, type Request, requestSchema } from "./wire.js";

/** Whether a copy is sealed, across all connections of its move. */
export interface Seal {
  /** Set from the moment that sealing starts. */
  outcome: Promise<void> | undefined;
  start(paths: readonly string[]): Promise<void>;
}

/** Serves one authorised connection. After the first request that fails, it carries out no other. */
export class Session {
  private readonly copy: Copy;
  private readonly channel: Channel;
  private readonly running = new Set<Promise<unknown>>();
  private pendingCount = 0;
  private failure: string | undefined;
  private roomMade: Promise<boolean> | undefined;
  private ended: Promise<void> | undefined;

  /** `earlierEnded` resolves when the move's earlier connections can write no more. */
  constructor(
    { socket, silenceMs }: { socket: Socket; silenceMs: number },
    private readonly reception: Pick<Reception, "folder" | "makeRoom">,
    private readonly seal: Seal,
    private readonly earlierEnded: Promise<void>,
  ) {
    this.copy = new Copy(reception.folder);
    this.channel = new Channel(socket, silenceMs, {
      message: (message, data) => void this.answer(message, data).catch(() => this.end()),
      lost: () => void this.end(),
    });
  }

  /** Resolves once nothing more will be written. */
  end(): Promise<void> {
    this.ended ??= Promise.allSettled([this.earlierEnded, ...this.running]).then(() => this.copy.release());
    this.channel.close();
    return this.ended;
  }

  private async answer(message: Envelope, data: Buffer[]): Promise<void> {
    if (++this.pendingCount > MAX_PENDING_REQUESTS || this.channel.backlogBytes > MAX_JSON_BYTES) return this.end();
    await this.earlierEnded;
    if (this.ended) return;
    const result = this.failure === undefined ? await this.attempt(message, data) : undefined;
    if (this.ended) return;
    this.pendingCount--;
    const reply = this.failure === undefined ? { result: result ?? {} } : { error: this.failure };
    this.channel.send(frameOf({ id: message.id, ...reply }));
  }

  private async attempt(message: unknown, data: Buffer[]): Promise<unknown> {
    const { data: request, error } = requestSchema.safeParse(message);
    if (!request) {
      const [issue] = error.issues;
      this.failure ??= `refused a request: ${issue?.path.join(".")}: ${issue?.message}`;
      return undefined;
    }
    try {
      return await this.carryOut(request, data);
    } catch (error) {
      const failure = `cannot store ${showPath(this.copy.pathOf(request))}: ${causeOf(error)}`;
      // The sender answers a lost connection by starting the round again.
      if (await this.isCuredByRoom(error)) void this.end();
      else this.failure ??= failure;
      return undefined;
    }
  }

  private async isCuredByRoom(error: unknown): Promise<boolean> {
    if (codeOf(error) !== "ENOSPC") return false;
    this.roomMade ??= this.reception.makeRoom?.().catch(() => false);
    return (await this.roomMade) ?? false;
  }

  private async carryOut(request: Request, data: Buffer[]): Promise<unknown> {
    if (request.type === "begin") {
      await this.seal.outcome;
      return { sealed: this.seal.outcome !== undefined, folder: this.reception.folder };
    }
    if (request.type === "seal") {
      if (this.running.size > 0 || this.copy.hasOpenFiles || this.roomMade)
        throw new OperationError("it is still being written");
      // Not among `running`: it writes nothing to the folder, and the agent may call `shut` while it is under way.
      this.seal.outcome ??= this.seal.start(request.paths ?? []);
      return this.seal.outcome;
    }
    if (this.seal.outcome) throw new OperationError("the copy is sealed");
    const work = this.change(request, data);
    this.running.add(work);
    return work.finally(() => this.running.delete(work));
  }

  private change(request: Exclude<Request, { type: "begin" | "seal" }>, data: Buffer[]): Promise<unknown> {
    switch (request.type) {
      case "list":
        return this.copy.list();
      case "remove":
        return this.copy.remove(request.path);
      case "makeFolder":
        return this.copy.makeFolder(request.path);
      case "settleFolder":
        return this.copy.settleFolder(request);
      case "symlink":
        return this.copy.symlink(request);
      case "special":
        return this.copy.special(request);
      case "link":
        return this.copy.link(request);
      case "open":
        return this.copy.open(request);
      case "hash":
        return this.copy.hash(request);
      case "write":
        return this.copy.write(request, data);
      case "close":
        return this.copy.close(request);
    }
  }
}
