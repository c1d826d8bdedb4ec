import { splitAddress } from "../../model/address.js";
import { addResources, type Resources } from "../../model/resources.js";
import { unitsAtHome } from "../../root/core/copies/look-up.js";
import { bookAt, sizeOf, statusOf, unitsTouching } from "../../root/core/state/ledger.js";
import { measuredDataMb, tenantOf } from "../../root/core/state/look-up.js";
import type { ServerRecord, ZoneRecord } from "../../root/core/state/records.js";
import type { RootState } from "../../root/core/state/state.js";
import { DOUBLE, INTEGER, TEXT, TIMESTAMP } from "../results.js";
import { addressColumns, bytes, DEFAULT_REGION, dateColumns, measuredData, readsLayout, yesNo } from "./shared.js";
import { type Columns, defineView, type RootIdentity, type View } from "./view.js";

/** The first server at the root service's own IP address, if there is one. */
function localServer(state: RootState, { api }: RootIdentity): ServerRecord | undefined {
  return state.servers.all().find(({ address }) => splitAddress(address).host === api.host);
}

/** A GV$ view has rows from each live server, and a V$ view from the local one alone. */
export function serversOfView(view: string, state: RootState, identity: RootIdentity): ServerRecord[] {
  const local = localServer(state, identity);
  return state.servers.all().filter((server) => server.liveness === "alive" && (view[0] === "G" || server === local));
}

interface Listed {
  readonly server: ServerRecord;
  readonly sqlPort: number;
}

interface Live extends Listed {
  readonly capacity: Resources;
  readonly assigned: Resources;
  readonly dataMb: number;
  readonly diskMb: number;
}

function live(state: RootState, server: ServerRecord, sqlPort: number): Live {
  const book = bookAt(state, server.address);
  // OceanBase's servers know nothing of ungranted pools, although their room is reserved.
  const ungranted = unitsTouching(state, server.address).filter((unit) => !tenantOf(state, unit));
  const assigned = ungranted.reduce((sum, unit) => addResources(sum, sizeOf(state, unit), -1), book.used);
  const dataMb = unitsAtHome(state, server.address).reduce((sum, unit) => sum + measuredDataMb(state, unit), 0);
  const diskMb = dataMb + (state.presenceOf(server.address).usage?.freeDiskMb ?? Number.POSITIVE_INFINITY);
  return { server, sqlPort, capacity: book.server.capacity, assigned, dataMb, diskMb };
}

const LIVE_COLUMNS: Columns<Live> = {
  ...addressColumns<Live>(({ server }) => server.address),
  ZONE: [TEXT, ({ server }) => server.node.zone],
  SQL_PORT: [INTEGER, ({ sqlPort }) => sqlPort],
  CPU_CAPACITY: [INTEGER, ({ capacity }) => Math.floor(capacity.milliCpu / 1000)],
  CPU_CAPACITY_MAX: [DOUBLE, ({ capacity }) => capacity.maxMilliCpu / 1000],
  CPU_ASSIGNED: [DOUBLE, ({ assigned }) => assigned.milliCpu / 1000],
  CPU_ASSIGNED_MAX: [DOUBLE, ({ assigned }) => assigned.maxMilliCpu / 1000],
  MEM_CAPACITY: [INTEGER, ({ capacity }) => bytes(capacity.memoryMb)],
  MEM_ASSIGNED: [INTEGER, ({ assigned }) => bytes(assigned.memoryMb)],
  LOG_DISK_CAPACITY: [INTEGER, ({ capacity }) => bytes(capacity.logDiskMb)],
  LOG_DISK_ASSIGNED: [INTEGER, ({ assigned }) => bytes(assigned.logDiskMb)],
  LOG_DISK_IN_USE: [INTEGER, () => 0],
  DATA_DISK_CAPACITY: [INTEGER, ({ diskMb }) => bytes(diskMb)],
  DATA_DISK_IN_USE: [INTEGER, ({ dataMb }) => bytes(dataMb)],
  DATA_DISK_HEALTH_STATUS: [TEXT, () => "NORMAL"],
  MEMORY_LIMIT: [INTEGER, ({ server: { node } }) => bytes(Math.max(node.memoryMb, node.budget?.physicalMb ?? 0))],
  DATA_DISK_ALLOCATED: [INTEGER, ({ dataMb }) => bytes(dataMb)],
  DATA_DISK_ABNORMAL_TIME: [TIMESTAMP, () => null],
  SSL_CERT_EXPIRED_TIME: [TIMESTAMP, () => null],
};

export const LIVE_SERVER_VIEWS: readonly View[] = ["GV$OB_SERVERS", "V$OB_SERVERS"].map((name) =>
  defineView<Live>(
    name,
    {
      reads: readsLayout,
      measured: (state) =>
        `${measuredData(state)} ${state.servers.all().map(({ address }) => state.presenceOf(address).usage?.freeDiskMb)}`,
      subjects: (state, identity) =>
        serversOfView(name, state, identity).map((server) => live(state, server, identity.sqlPort)),
    },
    LIVE_COLUMNS,
  ),
);

export const DBA_OB_SERVERS = defineView<Listed & { isLocal: boolean }>(
  "DBA_OB_SERVERS",
  {
    reads: (state) => [state.servers],
    subjects(state, identity) {
      const local = localServer(state, identity);
      return state.servers.all().map((server) => ({ server, sqlPort: identity.sqlPort, isLocal: server === local }));
    },
  },
  {
    ...addressColumns<Listed>(({ server }) => server.address),
    ID: [INTEGER, ({ server }) => server.id],
    ZONE: [TEXT, ({ server }) => server.node.zone],
    SQL_PORT: [INTEGER, ({ sqlPort }) => sqlPort],
    WITH_ROOTSERVER: [TEXT, ({ isLocal }) => yesNo(isLocal)],
    STATUS: [
      TEXT,
      ({ server }) =>
        server.removing ? "DELETING" : ["inactive", "lost"].includes(statusOf(server)) ? "INACTIVE" : "ACTIVE",
    ],
    START_SERVICE_TIME: [TIMESTAMP, ({ server }) => (server.liveness === "alive" ? server.createdAt : null)],
    STOP_TIME: [TIMESTAMP, ({ server }) => server.options.STOP_TIME],
    BLOCK_MIGRATE_IN_TIME: [
      TIMESTAMP,
      ({ server }) =>
        (server.drained && !server.removing) || server.setAside !== undefined ? server.modifiedAt : null,
    ],
    ...dateColumns<Listed>(({ server }) => server),
    BUILD_VERSION: [TEXT, ({ server }) => server.node.version],
    LAST_OFFLINE_TIME: [TIMESTAMP, ({ server }) => server.silentSince],
  },
);

export const DBA_OB_ZONES = defineView<ZoneRecord>(
  "DBA_OB_ZONES",
  { reads: (state) => [state.zones], subjects: (state) => state.zones.all() },
  {
    ZONE: [TEXT, (zone) => zone.name],
    ...dateColumns<ZoneRecord>((zone) => zone),
    STATUS: [TEXT, (zone) => (zone.active ? "ACTIVE" : "INACTIVE")],
    IDC: [TEXT, (zone) => zone.options.IDC ?? ""],
    REGION: [TEXT, (zone) => zone.options.REGION ?? DEFAULT_REGION],
    TYPE: [TEXT, (zone) => zone.options.ZONE_TYPE ?? "ReadWrite"],
  },
);
