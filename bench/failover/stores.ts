// A store alone, holding as many records as a large cluster, under a long run of batches that replace them.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setImmediate as nextTurn } from "node:timers/promises";
import { openStore } from "../../dist/store/open.js";
import type { TestEtcd } from "../../test/support/etcd.js";

export const RECORDS = 200_000;
const RECORDS_A_BATCH = 200;
/** A prime, so that a batch is spread over the whole table. */
const STRIDE = 7919;

function record(serial: number) {
  const id = (serial * STRIDE) % RECORDS;
  const value = {
    id,
    poolId: id >> 3,
    zone: "z1",
    server: `10.1.${id % 20}.${id % 250}:2882`,
    generation: serial,
    dataId: randomBytes(16).toString("hex"),
    deployment: { memoryMb: 1024, heapMb: 819, cpu: { milliCpu: 500, maxMilliCpu: 500 } },
    health: { state: "running", pid: 10_000 + id, restarts: 0 },
    createdAt: Date.now(),
  };
  return { table: "units", key: String(id), value };
}

/** Each round writes every record once. */
export async function measureStore(etcd: TestEtcd | undefined, rounds: number) {
  const folder = mkdtempSync(join(tmpdir(), "ballast-store-"));
  const place = { storePath: join(folder, "ballast.db"), etcd: etcd && { urls: etcd.urls, prefix: "/long-run" } };
  let store = await openStore(place);
  try {
    const { epoch } = await store.claim();
    const stalls = monitorEventLoopDelay({ resolution: 1 });
    const etcdBytes = [];
    for (let serial = 0; serial < rounds * RECORDS; serial += RECORDS_A_BATCH) {
      if (serial === RECORDS) stalls.enable();
      const changes = Array.from({ length: RECORDS_A_BATCH }, (_, offset) => record(serial + offset));
      await store.commit(epoch, changes);
      await nextTurn();
      if (etcd && (serial + RECORDS_A_BATCH) % RECORDS === 0) etcdBytes.push(etcd.status().then(({ bytes }) => bytes));
    }
    stalls.disable();
    await store.close();
    const [beganAt, cpuBefore] = [performance.now(), process.cpuUsage()];
    store = await openStore(place);
    const { records } = await store.claim();
    if (records.length !== RECORDS) throw new Error(`${records.length} records came back`);
    const { user, system } = process.cpuUsage(cpuBefore);
    return {
      stallMs: { p99: stalls.percentile(99) / 1e6, longest: stalls.max / 1e6 },
      load: { wallMs: performance.now() - beganAt, cpuMs: (user + system) / 1000 },
      etcdBytes: await Promise.all(etcdBytes),
    };
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}
