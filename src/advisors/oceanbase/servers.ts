import { splitAddress } from "../../model/address.js";
import type { ServerStatus } from "../../model/cluster.js";
import { lacking } from "./queries.js";
import type { Row } from "./sheet.js";
import { mergeRows, type Views } from "./views.js";

/** CPU in thousandths of a core, and the rest in bytes. */
export interface Amounts {
  readonly milliCpu: number;
  readonly maxMilliCpu: number;
  readonly memory: number;
  readonly logDisk: number;
  readonly dataDisk: number;
}

/** A row of GV$OB_SERVERS. */
export interface LiveServer {
  readonly zone: string;
  readonly capacity: Partial<Amounts> & Pick<Amounts, "milliCpu" | "memory">;
  readonly assigned: Partial<Amounts>;
  /** How far rounding may have moved its free memory or log disk. */
  readonly blurBytes: number;
}

/** A row of DBA_OB_SERVERS. */
export interface ListedServer {
  readonly zone?: string;
  readonly status: ServerStatus;
  readonly isStopped?: boolean;
}

const STATUSES = new Map<string, ServerStatus>([
  ["ACTIVE", "active"],
  ["INACTIVE", "inactive"],
  ["DELETING", "draining"],
]);

function clash(address: string): string {
  return `${address} is listed twice, with different values; if addresses were masked, keep them distinct`;
}

function capacityIn(
  row: Row,
): [string, Partial<Record<keyof Amounts | `${keyof Amounts}Assigned`, number>> & { zone?: string }] {
  return [
    row.required("SVR_IP", row.address()),
    {
      zone: row.text("ZONE"),
      milliCpu: row.milliCpu("CPU_CAPACITY"),
      maxMilliCpu: row.milliCpu("CPU_CAPACITY_MAX"),
      memory: row.size("MEM_CAPACITY")?.bytes,
      logDisk: row.size("LOG_DISK_CAPACITY")?.bytes || undefined,
      dataDisk: row.size("DATA_DISK_CAPACITY")?.bytes || undefined,
      milliCpuAssigned: row.milliCpu("CPU_ASSIGNED"),
      maxMilliCpuAssigned: row.milliCpu("CPU_ASSIGNED_MAX"),
      memoryAssigned: row.size("MEM_ASSIGNED")?.bytes,
      logDiskAssigned: row.size("LOG_DISK_ASSIGNED")?.bytes,
      dataDiskAssigned: row.sheet.has("UNIT_ID") ? undefined : row.size("DATA_DISK_IN_USE")?.bytes,
    },
  ];
}

function statusIn(row: Row): ListedServer {
  const isSet = (time: string | undefined): boolean => time !== undefined && !/^(0+$|0000-|1970-)/.test(time);
  const status = STATUSES.get(row.required("STATUS", row.status()));
  if (status === undefined) throw row.error(`STATUS: "${row.status()}" is not ${[...STATUSES.keys()].join(" or ")}`);
  const isBlocked = status === "active" && isSet(row.text("BLOCK_MIGRATE_IN_TIME"));
  return { zone: row.text("ZONE"), status: isBlocked ? "blocked" : status, isStopped: isSet(row.text("STOP_TIME")) };
}

/** What the two server views say, by `ip:port`. */
export class Servers {
  readonly live = new Map<string, LiveServer>();
  readonly listed: ReadonlyMap<string, ListedServer>;
  private readonly addressesByIp = new Map<string, string[]>();

  constructor(views: Views) {
    const withPorts = views.capacities.filter((sheet) => sheet.hasAny("SVR_PORT", "OBSERVER"));
    if (withPorts.length === 0)
      throw lacking(`${views.capacities[0]?.place}: the servers have no SVR_PORT`, "GV$OB_SERVERS");
    const rows = mergeRows(withPorts, capacityIn, clash);
    for (const [address, { row }] of rows) {
      if (!/:\d+$/.test(address)) throw row.error(`${address} has no SVR_PORT`);
      const { host } = splitAddress(address);
      this.addressesByIp.set(host, [...(this.addressesByIp.get(host) ?? []), address]);
    }
    this.listed = mergeRows(
      views.statuses,
      (row) => [row.required("SVR_IP", this.addressIn(row)), statusIn(row)],
      clash,
    );
    const zonesOfUnits = new Map<string | undefined, string | undefined>();
    for (const row of [...views.booked, ...views.reported].flatMap((sheet) => (sheet.has("ZONE") ? sheet.rows : []))) {
      zonesOfUnits.set(row.address(), row.text("ZONE"));
    }
    for (const [address, found] of rows) {
      const { milliCpu, maxMilliCpu, memory, logDisk, dataDisk, row } = found;
      const zone = found.zone ?? this.listed.get(address)?.zone ?? zonesOfUnits.get(address);
      if (zone === undefined || milliCpu === undefined || memory === undefined) {
        const absent = Object.entries({ ZONE: zone, CPU_CAPACITY: milliCpu, MEM_CAPACITY: memory });
        const names = absent.flatMap(([name, value]) => (value === undefined ? [name] : [])).join(" and no ");
        const isLimit = memory === undefined && row.sheet.has("MEMORY_LIMIT");
        const why = isLimit ? " (MEMORY_LIMIT will not do: it includes system_memory)" : "";
        throw lacking(`${row.place}: ${address} has no ${names}${why}`, "GV$OB_SERVERS");
      }
      const assigned = {
        milliCpu: found.milliCpuAssigned,
        maxMilliCpu: found.maxMilliCpuAssigned,
        memory: found.memoryAssigned,
        logDisk: found.logDiskAssigned,
        dataDisk: found.dataDiskAssigned,
      };
      const capacity = { milliCpu, maxMilliCpu, memory, logDisk, dataDisk };
      const blurBytes = row.blurBytes("MEM_CAPACITY", "MEM_ASSIGNED", "LOG_DISK_CAPACITY", "LOG_DISK_ASSIGNED");
      this.live.set(address, { zone, capacity, assigned, blurBytes });
    }
  }

  /** The server that a row names. An IP alone will do where just one server has it. */
  addressIn(row: Row, prefix: "" | "MIGRATE_FROM_" = ""): string | undefined {
    const address = row.address(prefix);
    const candidates = this.addressesByIp.get(address ?? "") ?? [];
    if (address === undefined || (candidates.length === 0 && /(^[^:]+|\]):\d+$/.test(address))) return address;
    if (candidates.length === 1) return candidates[0];
    const cause = candidates.length > 1 ? "several servers have that IP" : "GV$OB_SERVERS does not list that IP";
    throw lacking(
      `${row.place}: ${address} has no SVR_PORT, and ${cause}`,
      row.sheet.has("UNIT_ID") ? "DBA_OB_UNITS" : "DBA_OB_SERVERS",
    );
  }
}
