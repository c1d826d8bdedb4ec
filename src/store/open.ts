import type { EtcdOptions } from "./etcd/members.js";
import { openSqliteStore } from "./sqlite/sqlite-store.js";
import type { Store } from "./store.js";

export interface StorePlace {
  /** The SQLite file, which is left alone when there is `etcd`. */
  readonly storePath: string;
  readonly etcd?: EtcdOptions | undefined;
}

/** etcd's library is loaded only if it is used, and SQLite's only on its own thread. */
export async function openStore({ storePath, etcd }: StorePlace): Promise<Store> {
  if (etcd) return (await import("./etcd/etcd-store.js")).openEtcdStore(etcd);
  return openSqliteStore(storePath);
}
