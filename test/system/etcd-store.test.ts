import { afterAll, beforeAll } from "vitest";
import { openEtcdStore } from "../../src/store/etcd/etcd-store.js";
import { storeContract } from "../store/contract.js";
import { TestEtcd } from "../support/etcd.js";

let etcd: TestEtcd;
let prefixes = 0;
beforeAll(async () => {
  etcd = await TestEtcd.start();
});
afterAll(() => etcd?.stop());

storeContract(() => {
  const prefix = `/test${++prefixes}`;
  return () => openEtcdStore({ urls: etcd.urls, prefix });
});
