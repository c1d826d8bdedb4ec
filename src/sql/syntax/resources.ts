// CREATE, ALTER and DROP of unit configs, pools and tenants.
import {
  type AdminStatement,
  type OptionValue,
  type PoolOptions,
  type TenantOptions,
  UNIT_OPTIONS,
  type UnitOptions,
} from "./admin-tree.js";
import type { Cursor } from "./cursor.js";

const OLD_UNIT_OPTIONS = ["MAX_MEMORY", "MIN_MEMORY", "MAX_DISK_SIZE", "MAX_SESSION_NUM"];
const TENANT_OPTIONS = [
  "RESOURCE_POOL_LIST",
  "ZONE_LIST",
  "PRIMARY_ZONE",
  "LOCALITY",
  "REPLICA_NUM",
  "CHARSET",
  "CHARACTER SET",
  "COLLATE",
  "COMMENT",
  "READ ONLY",
  "READ WRITE",
  "TABLEGROUP",
  "ENABLE_ARBITRATION_SERVICE",
  "ENABLE_EXTENDED_ROWID",
  "LOGONLY_REPLICA_NUM",
  "PROGRESSIVE_MERGE_NUM",
] as const;

export function optionValue(cursor: Cursor): OptionValue {
  const sign = cursor.skip("-") ? "-" : "";
  const { kind, text } = cursor.value("a value", "number", "string", "word", "name");
  return { text: sign + text, quoted: kind !== "number" };
}

/** Reads options in any order, with or without commas. `read` takes the value of each. */
export function eachOption<const Name extends string>(
  cursor: Cursor,
  names: readonly Name[],
  read: (name: Name) => void,
): void {
  for (;;) {
    const name = cursor.accept(",") ? cursor.expect(...names) : cursor.accept(...names);
    if (name === undefined) return;
    cursor.skip("=");
    read(name);
  }
}

function names(cursor: Cursor, what: string): string[] {
  return cursor.bracketed(() => (cursor.keyword() === ")" ? [] : cursor.list(() => cursor.name(what))));
}

function ids(cursor: Cursor): number[] {
  cursor.skip("=");
  return cursor.bracketed(() => cursor.list(() => cursor.wholeNumber("an id")));
}

function unitOptions(cursor: Cursor): UnitOptions {
  const options: UnitOptions = {};
  const refuseOldOption = (): void => {
    const distance = cursor.keyword() === "," ? 1 : 0;
    if (!OLD_UNIT_OPTIONS.includes(cursor.keyword(distance))) return;
    cursor.skip(",");
    throw cursor.error("an option of OceanBase 4, such as MEMORY_SIZE or LOG_DISK_SIZE; this one is from version 3");
  };
  refuseOldOption();
  eachOption(cursor, UNIT_OPTIONS, (name) => {
    options[name] = optionValue(cursor);
    refuseOldOption();
  });
  return options;
}

function poolOptions(cursor: Cursor): PoolOptions {
  const options: PoolOptions = {};
  eachOption(cursor, ["UNIT", "UNIT_NUM", "ZONE_LIST", "REPLICA_TYPE"], (name) => {
    if (name === "UNIT") options.config = cursor.name("a unit config");
    else if (name === "ZONE_LIST") options.zones = names(cursor, "a zone");
    else if (name === "REPLICA_TYPE") options.replicaType = cursor.name("a replica type");
    else {
      options.unitCount = cursor.wholeNumber("a number of units");
      if (cursor.accept("DELETE UNIT")) options.dropUnits = ids(cursor);
    }
  });
  return options;
}

function tenantOptions(cursor: Cursor): TenantOptions {
  const options: TenantOptions = { inert: new Map() };
  const defaulted = ["DEFAULT TABLEGROUP", "DEFAULT CHARSET", "DEFAULT CHARACTER SET", "DEFAULT COLLATE"] as const;
  eachOption(cursor, [...TENANT_OPTIONS, ...defaulted], (written) => {
    const name = written.replace("DEFAULT ", "").replace("CHARACTER SET", "CHARSET");
    if (name === "RESOURCE_POOL_LIST") options.pools = names(cursor, "a resource pool");
    else if (name === "ZONE_LIST") options.zones = names(cursor, "a zone");
    else if (name.startsWith("READ ")) options.inert.set("READ_ONLY", name === "READ ONLY" ? "YES" : "NO");
    else options.inert.set(name, optionValue(cursor).text);
    if (name === "LOCALITY") cursor.accept("FORCE");
  });
  if (cursor.accept("SET", "SET VARIABLES", "VARIABLES")) {
    cursor.list(() => {
      const name = cursor.value("a variable", "word").text.toLowerCase();
      cursor.expect("=", "TO");
      options.inert.set(name, optionValue(cursor).text);
    });
  }
  return options;
}

export function parseCreate(cursor: Cursor): AdminStatement {
  const what = cursor.expect("RESOURCE UNIT", "RESOURCE POOL", "TENANT");
  const lenient = cursor.accept("IF NOT EXISTS") !== undefined;
  const name = cursor.name("a name");
  if (what === "RESOURCE UNIT") return { kind: "createConfig", name, lenient, options: unitOptions(cursor) };
  if (what === "RESOURCE POOL") return { kind: "createPool", name, lenient, options: poolOptions(cursor) };
  return { kind: "createTenant", name, lenient, options: tenantOptions(cursor) };
}

export function parseDrop(cursor: Cursor): AdminStatement {
  const kinds = { "RESOURCE UNIT": "dropConfig", "RESOURCE POOL": "dropPool", TENANT: "dropTenant" } as const;
  const what = cursor.expect("RESOURCE UNIT", "RESOURCE POOL", "TENANT");
  const lenient = cursor.accept("IF EXISTS") !== undefined;
  const name = cursor.name("a name");
  if (what === "TENANT") cursor.accept("FORCE", "PURGE");
  return { kind: kinds[what], name, lenient };
}

export function parseAlterConfig(cursor: Cursor): AdminStatement {
  if (cursor.keyword() === "SET") throw cursor.error("the name of a unit config");
  const name = cursor.name("a name");
  const options = unitOptions(cursor);
  if (Object.keys(options).length === 0) throw cursor.error();
  return { kind: "alterConfig", name, options };
}

export function parseAlterPool(cursor: Cursor): AdminStatement {
  const pools = (): string[] => names(cursor, "a resource pool");
  if (cursor.keyword(1) === "(" && cursor.accept("MERGE")) {
    const merged = pools();
    cursor.expect("INTO");
    return { kind: "mergePools", names: merged, into: pools() };
  }
  const name = cursor.name("a name");
  if (cursor.accept("SPLIT INTO")) {
    const into = pools();
    cursor.expect("ON");
    return { kind: "splitPool", name, into, zones: names(cursor, "a zone") };
  }
  const options = poolOptions(cursor);
  if (Object.keys(options).length === 0) throw cursor.error();
  return { kind: "alterPool", name, options };
}

export function parseResizeTenant(cursor: Cursor): AdminStatement {
  const name = cursor.name("a name");
  cursor.expect("UNIT_NUM");
  cursor.skip("=");
  const unitCount = cursor.wholeNumber("a number of units");
  return { kind: "resizeTenant", name, unitCount, dropGroups: cursor.accept("DELETE UNIT_GROUP") ? ids(cursor) : [] };
}

export function parseAlterTenant(cursor: Cursor): AdminStatement {
  const name = cursor.name("a name");
  const word = cursor.accept("RENAME GLOBAL_NAME TO", "LOCK", "UNLOCK", "SET");
  if (word === "RENAME GLOBAL_NAME TO") return { kind: "renameTenant", name, to: cursor.name("a name") };
  if (word === "LOCK" || word === "UNLOCK")
    return { kind: "alterTenant", name, options: { inert: new Map([["LOCKED", word === "LOCK" ? "YES" : "NO"]]) } };
  const options = tenantOptions(cursor);
  if (!options.pools && !options.zones && options.inert.size === 0) throw cursor.error();
  return { kind: "alterTenant", name, options };
}
