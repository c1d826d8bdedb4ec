import { unique } from "remeda";
import { BYTES_PER_MB } from "../../../model/quantities.js";
import { QUERIES, type QueryName } from "../queries.js";
import { type Survey, surveyOf } from "../survey.js";
import type { Table } from "../table.js";
import { SYS_TENANT, SYS_TENANT_ID } from "../tenants.js";
import { totalOf } from "./observers.js";
import type { Startup } from "./startup.js";

/** The survey of the cluster that a deployment would start as, made from the views that it would have. */
export function surveyOfStartup(source: string, { observers, assumed, proviso }: Startup): Survey {
  const tableOf = (name: QueryName, rows: readonly Record<string, unknown>[]): Table => ({
    source,
    query: QUERIES[name],
    headings: Object.keys(rows[0] ?? {}),
    rows: rows.map((row, index) => ({
      line: index + 1,
      cells: Object.values(row).map((cell) => String(cell ?? "NULL")),
    })),
  });
  const bytes = (sizeMb = 0): number => sizeMb * BYTES_PER_MB;
  const tenants = unique(observers.flatMap(({ units }) => units.map(({ tenant }) => tenant)));
  const idOf = (tenant: string): number => (tenant === SYS_TENANT ? SYS_TENANT_ID : 1000 + 2 * tenants.indexOf(tenant));
  const locality = unique(observers.map(({ settings }) => `FULL{1}@${settings.zone}`)).join(", ");
  const { __min_full_resource_pool_memory, resource_hard_limit = 100 } = observers[0]?.settings ?? {};
  const servers = observers.map((observer) => ({
    OBSERVER: observer.address,
    ZONE: observer.settings.zone,
    CPU_CAPACITY: observer.settings.cpu_count,
    CPU_ASSIGNED: totalOf(observer, "cpu"),
    MEM_CAPACITY: bytes(observer.settings.memory_limit) - bytes(observer.systemMb),
    MEM_ASSIGNED: bytes(totalOf(observer, "memoryMb")),
    LOG_DISK_CAPACITY: bytes(observer.settings.log_disk_size),
  }));
  const units = observers
    .flatMap(({ address, settings, units }) => units.map((unit) => ({ ...unit, address, zone: settings.zone })))
    .map(({ tenant, address, zone, cpu, memoryMb, logDiskMb }, index) => ({
      UNIT_ID: index + 1,
      TENANT_ID: idOf(tenant),
      UNIT_CONFIG_ID: idOf(tenant),
      UNIT_CONFIG_NAME: tenant === SYS_TENANT ? "sys_unit_config" : undefined,
      OBSERVER: address,
      ZONE: zone,
      MIN_CPU: cpu,
      MAX_CPU: cpu,
      MEMORY_SIZE: bytes(memoryMb),
      LOG_DISK_SIZE: bytes(logDiskMb),
    }));
  const parameters = Object.entries({ __min_full_resource_pool_memory, resource_hard_limit });
  const survey = surveyOf(
    [
      tableOf("GV$OB_SERVERS", servers),
      tableOf("DBA_OB_UNITS", units),
      tableOf(
        "DBA_OB_TENANTS",
        tenants.map((tenant) => ({ TENANT_ID: idOf(tenant), TENANT_NAME: tenant, LOCALITY: locality })),
      ),
      tableOf(
        "parameters",
        parameters.map(([NAME, VALUE]) => ({ NAME, VALUE })),
      ),
    ],
    source,
  );
  return {
    ...survey,
    counted: [],
    assumed: [...assumed, `It starts, provided that ${proviso}.`].map((message) => ({ message })),
  };
}
