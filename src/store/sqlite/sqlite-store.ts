import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import type { Change } from "../../model/change.js";
import { OperationError } from "../../model/errors.js";
import type { Claim, Store, Survey } from "../store.js";
import type { Batch, FileOptions, SqliteFile } from "./file.js";
import type { Answer, Order } from "./worker.js";

const WORKER_FILE = new URL("../../../dist/store/sqlite/worker.js", import.meta.url);
/** Stepping down would not free the lock. This is short enough for a client, which tries for 15 s, to hear the cause. */
const LOCK_WAIT_MS = 10_000;

class FileThread {
  private readonly worker: Worker;
  private readonly inTurn = pLimit(1);
  private hasEnded = false;

  constructor(options: FileOptions) {
    this.worker = new Worker(WORKER_FILE, { execArgv: [], workerData: options }).on("exit", () => {
      this.hasEnded = true;
    });
  }

  call<Method extends keyof SqliteFile>(
    method: Method,
    ...input: Parameters<SqliteFile[Method]>
  ): Promise<ReturnType<SqliteFile[Method]>> {
    return this.inTurn(async () => {
      if (this.hasEnded) throw new OperationError("the store is closed");
      this.worker.postMessage({ method, input } satisfies Order);
      const [answer] = (await once(this.worker, "message")) as [Answer];
      if (method === "close") await this.worker.terminate();
      if ("failure" in answer) throw new OperationError(answer.failure);
      return answer.result as ReturnType<SqliteFile[Method]>;
    });
  }
}

/** The thread reads each page while this one parses the page before. */
async function readRecords(file: FileThread): Promise<Change[]> {
  const records: Change[] = [];
  for (let page = await file.call("page", 0); page; ) {
    const { last, json } = page;
    [page] = await Promise.all([file.call("page", last), nextTurn().then(() => records.push(...JSON.parse(json)))]);
  }
  return records;
}

/**
 * The embedded store: one file, and one sync for each batch. The caller holds the lock on its folder. A file that
 * cannot be opened fails the first call.
 */
export function openSqliteStore(path: string, lockWaitMs: number = LOCK_WAIT_MS): Store {
  const file = new FileThread({ path, lockWaitMs });
  let held: { epoch: number; over: AbortController } | undefined;
  return {
    isShared: false,
    roots: [],
    faults: {},
    async survey(): Promise<Survey> {
      return { isEmpty: await file.call("isEmpty"), isClaimed: false };
    },
    async claim(): Promise<Claim> {
      held?.over.abort(new Error(`epoch ${held.epoch} has been overtaken`));
      const [epoch, over] = [await file.call("raiseEpoch"), new AbortController()];
      held = { epoch, over };
      return { epoch, records: await readRecords(file), format: await file.call("format"), lost: over.signal };
    },
    async commit(epoch: number, changes: readonly Change[]): Promise<void> {
      const batch: Batch = new Map();
      for (const { table, key, value } of changes)
        batch.set(table, (batch.get(table) ?? new Map()).set(key, JSON.stringify(value)));
      await file.call("commit", epoch, batch);
    },
    async confirm(epoch: number): Promise<void> {
      if (epoch !== held?.epoch) throw new Error(`epoch ${epoch} has been overtaken`);
    },
    close: () => file.call("close"),
  };
}
