import type { Forecast, TransferProgress } from "../../../protocol/agent/reports.js";

/** Names one move's copy. The root service makes the secret, and tells it to the two agents alone. */
export interface Ticket {
  readonly migrationId: number;
  readonly secret: string;
}

export interface Reception extends Ticket {
  /** Exists already. Whatever it holds is built on: an older copy, or part of this one from before a restart. */
  readonly folder: string;
  /**
   * Called when the last round is verified and synced, with the paths that the data has had, oldest first. The sender
   * hears of success only after it resolves.
   */
  sealed(paths: readonly string[]): Promise<void>;
  /** Called when the disk is full. If it frees some room and gives true, the round starts again. */
  makeRoom?(): Promise<boolean>;
  /** True when an earlier run of the agent sealed it: nothing more is written, and the sender is told that it is done. */
  readonly alreadySealed: boolean;
}

/** Listens on the agent's address, and takes data only for the receptions that are open. */
export interface Receiver {
  open(reception: Reception): void;
  /** Ends any connection of this move, and resolves once nothing more will be written to its folder. */
  shut(migrationId: number): Promise<void>;
  close(): Promise<void>;
}

export interface SenderOptions extends Ticket {
  readonly folder: string;
  /** Where the data was before it came to `folder`. Links into any of these are to lead into the copy. */
  readonly formerPaths?: readonly string[] | undefined;
  /** The destination agent's address. */
  readonly to: string;
  /** Asked as the copy runs, so that a changed cap takes hold. Zero: no cap. */
  maxBytesPerSecond(): number;
  progress(progress: TransferProgress): void;
}

export interface CatchingUp {
  /** Run before the last live rounds, so that what it writes is sent while the service still runs. */
  readonly flush?: (() => Promise<void>) | undefined;
  /** While the last round would take longer than this, a few more rounds are tried. */
  readonly budgetMs?: number | undefined;
}

/**
 * One move's copy. It keeps what it has learnt between calls, which is what makes `finish` short; a new sender for
 * the same move, after a restart, is just as right and only slower. Calls never overlap. Each rejects with a message
 * fit to store as the move's reason, after riding out a brief loss of the connection.
 */
export interface Sender {
  /** Copies in rounds while the service runs, until what is left is small or stops shrinking. May be called again. */
  catchUp(signal: AbortSignal, options?: CatchingUp): Promise<Forecast>;
  /** With the service dead: sends what changed, and resolves once the destination has sealed an identical copy. */
  finish(signal: AbortSignal): Promise<void>;
  close(): void;
}
