import { CORE_CLAIMS } from "../memory/budget.js";
import type { ServiceClaim } from "../model/budget.js";

export type Shares = Omit<ServiceClaim, "name">;

interface KnownService {
  /** Its names in `services=`, in `roles/` and as a package without `mapr-`. */
  readonly aliases?: readonly string[];
  /** Warden's own values, which stand for each key that the files leave out. */
  readonly defaults?: Shares;
  /** What the package's file in conf.d holds. It stands only when that file is not at hand. */
  readonly shipped?: Shares;
}

/** By the name that Warden's keys use. */
const KNOWN_SERVICES: ReadonlyMap<string, KnownService> = new Map(
  Object.entries({
    cldb: { defaults: CORE_CLAIMS.cldb },
    mfs: { defaults: CORE_CLAIMS.mfs, aliases: ["fileserver", "kvstore"] },
    webserver: { defaults: CORE_CLAIMS.webserver },
    nfs: { defaults: CORE_CLAIMS.nfs },
    nfs4: { defaults: CORE_CLAIMS.nfs, aliases: ["nfs4server"] },
    os: { defaults: CORE_CLAIMS.os },
    warden: { defaults: CORE_CLAIMS.warden },
    zk: { defaults: CORE_CLAIMS.zk, aliases: ["zookeeper"] },
    root: { defaults: CORE_CLAIMS.cldb },
    etcd: { defaults: CORE_CLAIMS.zk },
    hoststats: {},
    jt: { defaults: { percent: 10, minMb: 256, maxMb: 5000 }, aliases: ["jobtracker"] },
    tt: { defaults: { percent: 2, minMb: 64, maxMb: 325 }, aliases: ["tasktracker"] },
    hbmaster: { defaults: { percent: 4, minMb: 64, maxMb: 512 }, aliases: ["hbase-master"] },
    hbregion: {
      defaults: { percent: 25, minMb: 1000, maxMb: 4000 },
      aliases: ["hbregionserver", "hbase-regionserver"],
    },
    "drill-bits": { aliases: ["drill"] },
    gateway: {},
    hue: {},
    httpfs: {},
    hbasethrift: {},
    "hbase-rest": { aliases: ["hbaserest"] },
    historyserver: { shipped: { percent: 1, minMb: 64, maxMb: 750 } },
    hivemeta: { aliases: ["hivemetastore"] },
    hs2: { aliases: ["hiveserver2"] },
    nodemanager: { shipped: { percent: 2, minMb: 64, maxMb: 325 } },
    oozie: {},
    resourcemanager: { shipped: { percent: 10, minMb: 256, maxMb: 5000 } },
    "spark-master": {},
    opentsdb: { shipped: { percent: 15, minMb: 6000, maxMb: 6000 } },
    collectd: { shipped: { percent: 1, minMb: 220, maxMb: 220 } },
  }),
);

const NAME_BY_SPELLING = new Map(
  [...KNOWN_SERVICES].flatMap(([name, { aliases = [] }]) => [name, ...aliases].map((alias) => [alias, name] as const)),
);

export const KNOWN_NAMES: readonly string[] = [...KNOWN_SERVICES.keys()];
export const KNOWN_SPELLINGS: readonly string[] = [...NAME_BY_SPELLING.keys()];

/** `mapr-fileserver`, `fileserver` and `kvstore` are all `mfs`. An unknown name stays as it is. */
export function serviceName(spelling: string): string {
  return NAME_BY_SPELLING.get(spelling.toLowerCase().replace(/^mapr-/, "")) ?? spelling;
}

export function knownService(name: string): KnownService | undefined {
  return KNOWN_SERVICES.get(name);
}
