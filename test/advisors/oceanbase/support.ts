// Prints a made-up cluster the way OceanBase's views and its clients would.
import { surveyOf } from "../../../src/advisors/oceanbase/survey.js";
import { tablesIn } from "../../../src/advisors/oceanbase/text/tables.js";

export const MB = 2 ** 20;
export const GB = 2 ** 30;

export const at = (host: number, port = 2882) => `192.0.2.${host}:${port}`;

/** Sizes are bytes. `excess` is what *_ASSIGNED shows beyond the units. */
export function server(host: number, more = {}) {
  const sizes = { cpu: 16, memory: 64 * GB, logDisk: 300 * GB, dataDisk: 1000 * GB };
  return { address: at(host), zone: "z1", status: "ACTIVE", ...sizes, excess: { cpu: 0, memory: 0 }, ...more };
}

/** `tenant` is an id, or null for an ungranted pool. `from` is a migration's source, and `lingersOn` an old copy's place. */
export function unit(id: number, tenant: number | null, host: number, cpu: number, memoryGb: number, more = {}) {
  const memory = memoryGb * GB;
  const sizes = { cpu, maxCpu: cpu, memory, logDisk: 3 * memory, data: 0 };
  return { id, tenant, pool: tenant ?? 1999, address: at(host), status: "ACTIVE", ...sizes, ...more };
}

export const sysUnit = (id: number, host: number) => unit(id, 1, host, 1, 2);

function place(address, prefix = "") {
  const [, ip = null, port = null] = /^(.*):(\d+)$/.exec(address ?? "") ?? [];
  return { [`${prefix}SVR_IP`]: ip, [`${prefix}SVR_PORT`]: port && Number(port) };
}

function copiesOf(world) {
  return world.units
    .filter(({ tenant }) => tenant !== null)
    .flatMap((each) => [
      { ...each, state: each.from ? "MIGRATE IN" : each.status === "DELETING" ? "MARK DELETING" : "NORMAL" },
      ...(each.from ? [{ ...each, address: each.from, state: "MIGRATE OUT" }] : []),
      ...(each.lingersOn ? [{ ...each, address: each.lingersOn, state: "WAIT GC" }] : []),
    ]);
}

function reportedRows(copy, zone) {
  const row = (tenant, cpu, maxCpu, memory, logDisk, data) => ({
    ...place(copy.address),
    UNIT_ID: copy.id,
    TENANT_ID: tenant,
    ZONE: zone,
    ZONE_TYPE: "ReadWrite",
    REGION: "default_region",
    MAX_CPU: maxCpu,
    MIN_CPU: cpu,
    MEMORY_SIZE: memory,
    MAX_IOPS: cpu === null ? null : 9223372036854775807n,
    LOG_DISK_SIZE: logDisk,
    LOG_DISK_IN_USE: 0,
    DATA_DISK_IN_USE: data,
    STATUS: copy.state,
    CREATE_TIME: "2025-03-01 09:30:00.000001",
  });
  const { tenant, cpu, maxCpu, memory, logDisk, data } = copy;
  if (tenant === 1) return [row(1, cpu, maxCpu, memory, logDisk, data)];
  const metaMemory = memory < 2 * GB ? GB / 2 : memory <= 10 * GB ? GB : Math.floor(memory / 10);
  const metaLog = Math.max(GB / 2, Math.floor(logDisk / 10));
  const metaData = Math.floor(data / 3);
  return [
    row(tenant - 1, null, null, metaMemory, metaLog, metaData),
    row(tenant, cpu, maxCpu, memory - metaMemory, logDisk - metaLog, data - metaData),
  ];
}

function serverRow(each, copies, hardLimit) {
  const sum = (field) => copies.reduce((total, copy) => total + (copy.address === each.address ? copy[field] : 0), 0);
  return {
    ...place(each.address),
    ZONE: each.zone,
    SQL_PORT: 2881,
    CPU_CAPACITY: each.cpu,
    CPU_CAPACITY_MAX: (each.cpu * hardLimit) / 100,
    CPU_ASSIGNED: sum("cpu") + each.excess.cpu,
    CPU_ASSIGNED_MAX: sum("maxCpu") + each.excess.cpu,
    MEM_CAPACITY: each.memory,
    MEM_ASSIGNED: sum("memory") + each.excess.memory,
    LOG_DISK_CAPACITY: each.logDisk,
    LOG_DISK_ASSIGNED: sum("logDisk"),
    LOG_DISK_IN_USE: 0,
    DATA_DISK_CAPACITY: each.dataDisk,
    DATA_DISK_IN_USE: sum("data"),
    MEMORY_LIMIT: each.memory + 10 * GB,
    SSL_CERT_EXPIRED_TIME: null,
  };
}

/** Each view's rows. `names` gives tenants' names by id. */
export function viewsOf(world) {
  const { servers, units, hardLimit = 100, names = {} } = world;
  const zoneOf = (address) => servers.find((each) => each.address === address).zone;
  const alive = servers.filter(({ status }) => status !== "INACTIVE");
  const copies = copiesOf(world).filter(({ address }) => alive.some((each) => each.address === address));
  const zonesWith = (field, value) => [
    ...new Set(units.filter((each) => each[field] === value).map(({ address }) => zoneOf(address))),
  ];
  const distinct = (field) => [...new Map(units.map((each) => [each[field], each])).values()];
  return {
    GV$OB_SERVERS: alive.map((each) => serverRow(each, copies, hardLimit)),
    DBA_OB_SERVERS: servers.map((each) => ({
      ...place(each.address),
      ZONE: each.zone,
      STATUS: each.status,
      STOP_TIME: each.stopTime ?? null,
      BLOCK_MIGRATE_IN_TIME: each.blockTime ?? null,
    })),
    GV$OB_UNITS: copies.flatMap((copy) => reportedRows(copy, zoneOf(copy.address))),
    DBA_OB_UNITS: units.map((each) => ({
      UNIT_ID: each.id,
      TENANT_ID: each.tenant,
      STATUS: each.status,
      RESOURCE_POOL_ID: each.pool,
      ZONE: zoneOf(each.address),
      ...place(each.address),
      ...place(each.from, "MIGRATE_FROM_"),
      UNIT_CONFIG_ID: each.config ?? each.id,
      MAX_CPU: each.maxCpu,
      MIN_CPU: each.cpu,
      MEMORY_SIZE: each.memory,
      LOG_DISK_SIZE: each.logDisk,
    })),
    DBA_OB_TENANTS: distinct("tenant")
      .filter(({ tenant }) => tenant !== null)
      .map(({ tenant }) => ({
        TENANT_ID: tenant,
        TENANT_NAME: tenant === 1 ? "sys" : (names[tenant] ?? `t${tenant}`),
        LOCALITY: zonesWith("tenant", tenant)
          .map((zone) => `${zone === world.readOnlyZone ? "READONLY" : "FULL"}{1}@${zone}`)
          .join(", "),
        STATUS: "NORMAL",
      })),
    DBA_OB_RESOURCE_POOLS: distinct("pool").map(({ id, pool, tenant, config }) => ({
      RESOURCE_POOL_ID: pool,
      NAME: `p${pool}`,
      TENANT_ID: tenant,
      UNIT_CONFIG_ID: config ?? id,
      ZONE_LIST: zonesWith("pool", pool).join(";"),
    })),
  };
}

/** The views that only some questions need. */
export function settingViewsOf({ units, floor = 5 * GB, memstoreFill = 0.25, rereplicates = true, frozenTenant }) {
  const parameter = (TENANT_ID, NAME, VALUE) => ({ TENANT_ID, NAME, VALUE });
  return {
    DBA_OB_UNIT_CONFIGS: [...new Map(units.map((each) => [each.config ?? each.id, each]))].map(([id, each]) => ({
      UNIT_CONFIG_ID: id,
      NAME: `c${id}`,
      MAX_CPU: each.maxCpu,
      MIN_CPU: each.cpu,
      MEMORY_SIZE: each.memory,
      LOG_DISK_SIZE: each.logDisk,
      MAX_IOPS: each.iops ?? 9223372036854775807n,
    })),
    GV$OB_MEMSTORE: units
      .filter(({ tenant }) => tenant !== null)
      .map(({ address, tenant, memory }) => ({
        ...place(address),
        TENANT_ID: tenant,
        MEMSTORE_USED: (memstoreFill * memory) / 2,
        MEMSTORE_LIMIT: memory / 2,
      })),
    GV$OB_PARAMETERS: [
      parameter(null, "__min_full_resource_pool_memory", floor),
      parameter(null, "enable_rereplication", rereplicates ? "True" : "False"),
      ...(frozenTenant ? [parameter(frozenTenant, "enable_rebalance", "False")] : []),
    ],
  };
}

const cellsOf = (rows, nothing = "NULL") => [
  Object.keys(rows[0]),
  ...rows.map((row) => Object.values(row).map((cell) => String(cell ?? nothing))),
];
const quoted = (cell, separator) =>
  cell.includes(separator) || /["\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
const joined = (lines, separator, escapeCell) =>
  `${lines.map((cells) => cells.map(escapeCell).join(separator)).join("\n")}\n`;

export const FORMS = {
  boxed(rows) {
    const lines = cellsOf(rows);
    const widths = lines[0].map((_, column) => lines.reduce((most, cells) => Math.max(most, cells[column].length), 0));
    const border = `+${widths.map((width) => "-".repeat(width + 2)).join("+")}+`;
    const [heading, ...body] = lines.map(
      (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`,
    );
    return `${[border, heading, border, ...body, border].join("\n")}\n${rows.length} rows in set (0.01 sec)\n\n`;
  },
  vertical(rows) {
    const [names, ...body] = cellsOf(rows);
    const stars = "*".repeat(27);
    const records = body.map((cells, index) => [
      `${stars} ${index + 1}. row ${stars}`,
      ...cells.map((cell, column) => `${names[column].padStart(24)}: ${cell}`),
    ]);
    return `${records.flat().join("\n")}\n${rows.length} rows in set\n\n`;
  },
  tsv: (rows) => joined(cellsOf(rows), "\t", (cell) => cell.replaceAll("\\", "\\\\").replaceAll("\n", "\\n")),
  csv: (rows) => joined(cellsOf(rows, ""), ",", (cell) => quoted(cell, ",")),
  quotedCsv: (rows) => joined(cellsOf(rows, "\\N"), ",", (cell) => quoted(cell, "")),
  semicolons: (rows) => joined(cellsOf(rows, ""), ";", (cell) => quoted(cell.replace(/^(\d+)\.(\d+)$/, "$1,$2"), ";")),
};

/** One query at a client's prompt, with its result. */
export function asked(query, rows) {
  return `obclient [oceanbase]> ${query.replaceAll("\n", "\n    -> ")};\n${rows.length > 0 ? FORMS.boxed(rows) : "Empty set\n\n"}`;
}

export function transcriptOf(world, ...names) {
  const views = viewsOf(world);
  return (names.length > 0 ? names : Object.keys(views))
    .map((name) => asked(`SELECT * FROM oceanbase.${name}`, views[name]))
    .join("");
}

export function only(rows, ...columns) {
  return rows.map((row) => Object.fromEntries(columns.map((column) => [column, row[column]])));
}

export function without(rows, ...columns) {
  return only(rows, ...Object.keys(rows[0]).filter((column) => !columns.includes(column)));
}

export function survey(...texts: string[]) {
  return surveyOf(
    texts.flatMap((text, index) => tablesIn(`file${index + 1}`, text)),
    "export",
  );
}

export const assumedIn = ({ assumed }) => assumed.map(({ message, query }) => `${message} ${query ?? ""}`).join("\n");
