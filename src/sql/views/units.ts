import { BYTES_PER_MB } from "../../model/quantities.js";
import { homeOf, leftoversOn } from "../../root/core/copies/look-up.js";
import { unitGroupsOf } from "../../root/core/oceanbase/unit-groups.js";
import { sizeOf, unitsTouching } from "../../root/core/state/ledger.js";
import { isAlive, measuredDataMb } from "../../root/core/state/look-up.js";
import type { UnitRecord } from "../../root/core/state/records.js";
import type { RootState } from "../../root/core/state/state.js";
import { INTEGER, TEXT, TIMESTAMP } from "../results.js";
import { serversOfView } from "./servers.js";
import {
  addressColumns,
  bytes,
  CPU_COLUMNS,
  DEFAULT_REGION,
  dateColumns,
  IOPS_COLUMNS,
  measuredData,
  readsLayout,
  SIZE_COLUMNS,
  type Sized,
  yesNo,
} from "./shared.js";
import { type Columns, defineView, type View } from "./view.js";

const GIB = 1024 * BYTES_PER_MB;

/** As OceanBase shows a move: the unit is at its destination from the start, and a cancel swaps the two ends. */
function endsOf(state: RootState, unit: UnitRecord): { at: string; from?: string; manual?: boolean } {
  const move = state.activeMigrationOfUnit.first(unit.id);
  if (!move) return { at: homeOf(state, unit) };
  if (move.abort) return { at: move.from, from: move.to, manual: false };
  return { at: move.to, from: move.from, manual: move.cause === "manual" };
}

interface Placed extends Sized {
  readonly unit: UnitRecord;
  readonly tenantId: number | undefined;
  readonly configId: number;
  readonly ends: ReturnType<typeof endsOf>;
}

function placed(state: RootState, unit: UnitRecord): Placed {
  const { tenantId, configId } = state.pools.get(unit.poolId);
  const { options } = state.configs.get(configId);
  return { unit, tenantId, configId, options, size: sizeOf(state, unit), ends: endsOf(state, unit) };
}

export const DBA_OB_UNITS = defineView<Placed & { groupId: number }>(
  "DBA_OB_UNITS",
  {
    reads: readsLayout,
    subjects(state) {
      const groups = state.tenants.all().flatMap((tenant) => [...unitGroupsOf(state, tenant.id)]);
      const groupIds = new Map(groups.flatMap(([id, units]) => units.map((unit) => [unit.id, id])));
      return state.units
        .all()
        .map((unit) => Object.assign(placed(state, unit), { groupId: groupIds.get(unit.id) ?? 0 }));
    },
  },
  {
    UNIT_ID: [INTEGER, ({ unit }) => unit.id],
    TENANT_ID: [INTEGER, ({ tenantId }) => tenantId],
    STATUS: [TEXT, () => "ACTIVE"],
    RESOURCE_POOL_ID: [INTEGER, ({ unit }) => unit.poolId],
    UNIT_GROUP_ID: [INTEGER, ({ groupId }) => groupId],
    ...dateColumns<Placed>(({ unit }) => unit),
    ZONE: [TEXT, ({ unit }) => unit.zone],
    ...addressColumns<Placed>(({ ends }) => ends.at),
    ...addressColumns<Placed>(({ ends }) => ends.from, "MIGRATE_FROM_"),
    MANUAL_MIGRATE: [TEXT, ({ ends }) => (ends.manual === undefined ? null : yesNo(ends.manual))],
    UNIT_CONFIG_ID: [INTEGER, ({ configId }) => configId],
    ...SIZE_COLUMNS,
  },
);

/** One of the two rows that a unit has on each server that holds it. */
interface Share extends Sized {
  readonly unitId: number;
  readonly tenantId: number;
  readonly server: string;
  readonly zone: string;
  readonly zoneOptions: Sized["options"];
  readonly status: string;
  readonly dataMb: number;
  readonly createdAt?: number | undefined;
}

/** OceanBase's split. It has no units under 1G; there META takes half. */
function shareOf(sizeMb: number, resource: "memory" | "logDisk", isMeta: boolean = false): number {
  const whole = bytes(sizeMb) ?? 0;
  const least = resource === "memory" && whole >= 2 * GIB ? GIB : GIB / 2;
  const meta = Math.min(Math.floor(whole / 2), Math.max(least, Math.floor(whole / 10)));
  return isMeta ? meta : whole - meta;
}

function sharesOn(state: RootState, server: string): Share[] {
  if (!isAlive(state, server)) return [];
  const { zone } = state.servers.get(server).node;
  const zoneOptions = state.zones.get(zone).options;
  const shares: Share[] = [];
  const add = (share: Omit<Share, "server" | "zone" | "zoneOptions">): void => {
    const { unitId, tenantId, size, options, status, dataMb, createdAt } = share;
    for (const isMeta of [true, false])
      shares.push({ unitId, tenantId, size, options, status, dataMb, createdAt, server, zone, zoneOptions, isMeta });
  };
  const units = unitsTouching(state, server);
  for (const unit of units) {
    const { tenantId, ends, size, options } = placed(state, unit);
    const status = !ends.from ? "NORMAL" : ends.at === server ? "MIGRATE IN" : "MIGRATE OUT";
    const dataMb = homeOf(state, unit) === server ? measuredDataMb(state, unit) : 0;
    if (tenantId) add({ unitId: unit.id, tenantId, size, options, status, dataMb, createdAt: unit.createdAt });
  }
  for (const { unitId, tenant, size } of leftoversOn(state, server)) {
    const tenantId = state.tenantsNamed.first(tenant)?.id;
    if (tenantId && !units.some((unit) => unit.id === unitId))
      add({ unitId, tenantId, size, options: {}, status: "WAIT GC", dataMb: 0 });
  }
  return shares;
}

const SHARE_COLUMNS: Columns<Share> = {
  ...addressColumns<Share>(({ server }) => server),
  UNIT_ID: [INTEGER, ({ unitId }) => unitId],
  TENANT_ID: [INTEGER, ({ tenantId, isMeta }) => (isMeta ? tenantId - 1 : tenantId)],
  ZONE: [TEXT, ({ zone }) => zone],
  ZONE_TYPE: [TEXT, ({ zoneOptions }) => zoneOptions.ZONE_TYPE ?? "ReadWrite"],
  REGION: [TEXT, ({ zoneOptions }) => zoneOptions.REGION ?? DEFAULT_REGION],
  ...CPU_COLUMNS,
  MEMORY_SIZE: [INTEGER, ({ size, isMeta }) => shareOf(size.memoryMb, "memory", isMeta)],
  ...IOPS_COLUMNS,
  LOG_DISK_SIZE: [INTEGER, ({ size, isMeta }) => shareOf(size.logDiskMb, "logDisk", isMeta)],
  LOG_DISK_IN_USE: [INTEGER, () => 0],
  DATA_DISK_IN_USE: [INTEGER, ({ dataMb, isMeta }) => (isMeta ? 0 : bytes(dataMb))],
  STATUS: [TEXT, ({ status }) => status],
  CREATE_TIME: [TIMESTAMP, ({ createdAt }) => createdAt],
};

export const LIVE_UNIT_VIEWS: readonly View[] = ["GV$OB_UNITS", "V$OB_UNITS"].map((name) =>
  defineView<Share>(
    name,
    {
      reads: readsLayout,
      measured: measuredData,
      subjects: (state, identity) =>
        serversOfView(name, state, identity).flatMap(({ address }) => sharesOn(state, address)),
    },
    SHARE_COLUMNS,
  ),
);
