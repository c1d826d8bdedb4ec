import { once } from "node:events";
import { statfs } from "node:fs/promises";
import { BYTES_PER_MB, formatSize } from "../../model/quantities.js";
import type { HostOrder, MoveOrder } from "../../protocol/agent/orders.js";
import type { Forecast, TransferProgress } from "../../protocol/agent/reports.js";
import type { Stamp } from "../core/vocabulary.js";
import { searchPathOf } from "../units/variables.js";
import { findExecutable } from "../workload/executables.js";
import { requireUser } from "../workload/users.js";
import { formerPathsAt } from "./files/former-paths.js";
import type { Receiver, Sender } from "./transfer/contract.js";
import { createSender } from "./transfer/sender.js";
import type { TrashKeeper } from "./trash-keeper.js";
import type { UnitFolders } from "./unit-folders.js";

/** Room to spare beyond the data itself, which grows while it is copied. */
const DISK_HEADROOM = 1.05;

export interface MoverParts {
  readonly folder: string;
  readonly folders: UnitFolders;
  readonly trashKeeper: TrashKeeper;
  readonly receiver: Receiver;
  /** For the whole server. Zero: no cap. */
  bandwidthMbPerSecond(): number;
}

export async function freeDiskMb(folder: string): Promise<number> {
  const { bavail, bsize } = await statfs(folder);
  return Math.floor((bavail * bsize) / BYTES_PER_MB);
}

/** This server's end of its units' moves. */
export class Mover {
  private readonly senders = new Map<number, { migrationId: number; sender: Sender }>();
  private readonly progress = new Map<number, TransferProgress>();
  private sending = 0;

  constructor(private readonly parts: MoverParts) {}

  progressOf(unitId: number): TransferProgress | undefined {
    return this.progress.get(unitId);
  }

  /** Checks that the service could run here, so that a doomed move costs no pause, then takes data until aborted. */
  async receive(
    order: HostOrder,
    move: MoveOrder,
    signal: AbortSignal,
    tell: (stamp: Stamp | undefined) => void,
  ): Promise<void> {
    const { folders, receiver, trashKeeper } = this.parts;
    const { unitId, dataId, tenant } = order;
    const { migrationId, secret } = move;
    const found = await folders.readStamp(unitId);
    const resumed = found?.migrationId === migrationId ? found : undefined;
    const stamp = resumed ?? { dataId, tenant, whole: false, migrationId };
    let sealing: Promise<void> | undefined;
    if (!resumed) await this.checkFitness(order, move);
    if (!move.copiesData) {
      await folders.clear(unitId, order.service.keepData, { reason: "the unit came back to this server" });
    } else {
      if (!resumed) await this.prepareFolder(unitId, stamp, move.dataMb, signal);
      const sealed = async (paths: readonly string[]): Promise<void> => {
        const whole = { ...stamp, whole: true, formerPaths: formerPathsAt(folders.dataOf(unitId), paths) };
        sealing = folders.writeStamp(unitId, whole);
        await sealing;
        tell(whole);
      };
      const [folder, makeRoom] = [folders.dataOf(unitId), (): Promise<boolean> => trashKeeper.makeRoom()];
      receiver.open({ migrationId, secret, folder, alreadySealed: stamp.whole, sealed, makeRoom });
    }
    tell(move.copiesData ? stamp : undefined);
    if (!signal.aborted) await once(signal, "abort");
    await receiver.shut(migrationId);
    // The next chore may replace the folder, and must not have this stamp land on its own.
    await sealing;
  }

  catchUp(unitId: number, move: MoveOrder, signal: AbortSignal, flush?: () => Promise<void>): Promise<Forecast> {
    return this.send(unitId, move, signal, (sender) => sender.catchUp(signal, { flush, budgetMs: move.budgetMs }));
  }

  finish(unitId: number, move: MoveOrder, signal: AbortSignal): Promise<void> {
    return this.send(unitId, move, signal, (sender) => sender.finish(signal));
  }

  endSending(unitId: number): void {
    this.senders.get(unitId)?.sender.close();
    this.senders.delete(unitId);
    this.progress.delete(unitId);
  }

  private async send<Result>(
    unitId: number,
    move: MoveOrder,
    signal: AbortSignal,
    work: (sender: Sender) => Promise<Result>,
  ): Promise<Result> {
    this.sending += 1;
    try {
      const stamp = await this.parts.folders.readStamp(unitId);
      signal.throwIfAborted();
      return await work(this.senderFor(unitId, move, stamp));
    } finally {
      this.sending -= 1;
    }
  }

  private senderFor(unitId: number, { migrationId, secret, to }: MoveOrder, stamp: Stamp | undefined): Sender {
    const known = this.senders.get(unitId);
    if (known?.migrationId === migrationId) return known.sender;
    this.endSending(unitId);
    const sender = createSender({
      migrationId,
      secret,
      to,
      folder: this.parts.folders.dataOf(unitId),
      formerPaths: stamp?.formerPaths,
      maxBytesPerSecond: () => (this.parts.bandwidthMbPerSecond() * BYTES_PER_MB) / Math.max(1, this.sending),
      progress: (progress) => this.progress.set(unitId, progress),
    });
    this.senders.set(unitId, { migrationId, sender });
    return sender;
  }

  private async checkFitness({ unitId, service }: HostOrder, { copiesData }: MoveOrder): Promise<void> {
    if (service.user !== undefined) await requireUser(service.user);
    const path = searchPathOf(service);
    for (const [program = ""] of [service.command, service.ready, copiesData ? undefined : service.init].filter(
      (words) => words !== undefined,
    )) {
      const travelsWithData = program.includes("${") || (program.includes("/") && !program.startsWith("/"));
      if (travelsWithData || (await findExecutable(program, path, this.parts.folders.dataOf(unitId)))) continue;
      throw new Error(`the program ${program} is not installed here`);
    }
  }

  /** An old copy of the same data is a head start. It stays in the trash, unless it is spare and its room is needed. */
  private async prepareFolder(unitId: number, stamp: Stamp, dataMb: number, signal: AbortSignal): Promise<void> {
    const { folders, trashKeeper } = this.parts;
    await this.requireRoom(dataMb);
    await folders.begin(unitId, stamp, "the unit came back to this server with newer data");
    const old = folders.trash.entries.findLast(
      (entry) => entry.unitId === unitId && entry.dataId === stamp.dataId && !entry.deleting,
    );
    const [wantedBytes, data] = [dataMb * DISK_HEADROOM * BYTES_PER_MB, folders.dataOf(unitId)];
    await trashKeeper.makeRoom(wantedBytes, old?.id);
    if (!old) return;
    const givesWay = trashKeeper.isSpare(old.id) && (await trashKeeper.isLow(wantedBytes));
    // Without it the copy is only slower.
    await (givesWay ? folders.trash.giveData(old.id, data) : folders.trash.copyData(old.id, data, signal)).catch(
      () => {},
    );
    await trashKeeper.makeRoom(Math.max(0, wantedBytes - (old.sizeBytes ?? 0)));
  }

  /** No old copy gives way to a move that would not fit even so. */
  private async requireRoom(dataMb: number): Promise<void> {
    const { folder, trashKeeper } = this.parts;
    const freeMb = await freeDiskMb(folder);
    if (freeMb + trashKeeper.spareBytes / BYTES_PER_MB >= dataMb * DISK_HEADROOM) return;
    const hint = this.parts.folders.trash.entries.length > 0 ? "; `ballast trash` shows what else takes room" : "";
    throw new Error(`the data takes ${formatSize(dataMb)}, and the disk here has ${formatSize(freeMb)} free${hint}`);
  }
}
