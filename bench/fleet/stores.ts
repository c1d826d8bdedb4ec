import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openStore } from "../../dist/store/open.js";
import { TestEtcd } from "../../test/support/etcd.js";

export const STORES = ["sqlite", "etcd"] as const;
export type StoreName = (typeof STORES)[number];

const ETCD_MEMBERS = 3;
const COMMITTING_MS = 2000;
const RECORD = { text: "x".repeat(200) };

/** Gives `work` the URLs of a new, empty etcd, or none for SQLite. */
export async function withStore<Result>(name: StoreName, work: (etcdUrls: string[] | undefined) => Promise<Result>) {
  const etcd = name === "etcd" ? await TestEtcd.start({ members: ETCD_MEMBERS }) : undefined;
  try {
    return await work(etcd?.urls);
  } finally {
    await etcd?.stop();
  }
}

/** Commits a second, one after another, through the root service's own store and nothing else of it. */
export async function measureCommits(urls: string[] | undefined, recordsPerCommit: number) {
  const folder = mkdtempSync(join(tmpdir(), "ballast-commits-"));
  const store = await openStore({ storePath: join(folder, "ballast.db"), etcd: urls && { urls, prefix: "/bench" } });
  try {
    const { epoch } = await store.claim();
    const beganAt = performance.now();
    let commits = 0;
    for (; performance.now() < beganAt + COMMITTING_MS; commits += 1) {
      const keyOf = (offset: number) => String(commits * recordsPerCommit + offset);
      const changes = Array.from({ length: recordsPerCommit }, (_, offset) => ({
        table: "events",
        key: keyOf(offset),
        value: RECORD,
      }));
      await store.commit(epoch, changes);
    }
    return (1000 * commits) / (performance.now() - beganAt);
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}
