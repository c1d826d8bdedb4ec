// Renews the lease on a thread of its own, so that loading a large cluster, or a long pause for garbage, deposes nobody.
import { once } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { Etcd3 } from "etcd3";
import { Keys } from "./layout.js";
import { connectTo, type EtcdOptions } from "./members.js";
import { instant, LEASE_SECONDS, type Renewal } from "./renewal.js";

const RENEW_EVERY_MS = 300;
/** A main thread that has been silent for this long is hung, and another root should lead. */
const HUNG_AFTER_MS = 30_000;

const { options, port } = workerData as { options: EtcdOptions; port: MessagePort };
const members = connectTo(options);
const keys = new Keys(options.prefix);
let wanted: { lease: string; heardAt: number } | undefined;
let turn = 0;

async function renew(member: Etcd3, lease: string): Promise<Renewal> {
  const sentAt = instant();
  const deadline = sentAt.wallMs + LEASE_SECONDS * 1000;
  const stream = await member.leaseClient.leaseKeepAlive({ deadline });
  stream.write({ ID: lease });
  stream.end();
  const [{ TTL }] = await once(stream as unknown as NodeJS.EventEmitter, "data");
  // A member that has lost its quorum still renews leases for a while. It answers no read.
  const { kvs, header } = await member.kv.range({ key: keys.leader }, { deadline });
  return { lease, sentAt, expired: Number(TTL) <= 0, holder: kvs[0]?.lease, revision: Number(header.revision) };
}

port.on("message", (lease: string | undefined) => {
  wanted = lease === undefined ? undefined : { lease, heardAt: performance.now() };
});

// Members take turns, and no renewal waits for the one before, so a frozen member costs only its own turns.
setInterval(() => {
  if (!wanted || performance.now() - wanted.heardAt > HUNG_AFTER_MS) return;
  renew(members[turn++ % members.length] as Etcd3, wanted.lease).then(
    (renewal) => port.postMessage(renewal),
    () => undefined,
  );
}, RENEW_EVERY_MS);

parentPort?.postMessage("ready");
