import { mapValues } from "remeda";
import { InputError } from "../../model/errors.js";

/** The parameters that advice depends on, with OceanBase's defaults and ranges. */
export const PARAMETERS = {
  __min_full_resource_pool_memory: { default: 5 * 2 ** 30, min: 0, max: Number.MAX_SAFE_INTEGER },
  enable_rebalance: { default: true },
  enable_rereplication: { default: true },
  enable_sys_unit_standalone: { default: false },
  resource_hard_limit: { default: 100, min: 100, max: 10_000 },
  server_balance_cpu_mem_tolerance_percent: { default: 5, min: 1, max: 100 },
  server_balance_critical_disk_waterlevel: { default: 80, min: 0, max: 100 },
  server_balance_disk_tolerance_percent: { default: 1, min: 1, max: 100 },
  data_disk_usage_limit_percentage: { default: 90, min: 0, max: 100 },
};
export type Settings = { [Name in keyof typeof PARAMETERS]: (typeof PARAMETERS)[Name]["default"] };
export const DEFAULT_SETTINGS = mapValues(PARAMETERS, (parameter) => parameter.default) as Settings;

const SETTING_NAMES = Object.keys(DEFAULT_SETTINGS).map((name) => `'${name}'`);

/** All that the advisor reads. Columns differ between versions, so each query takes them all. */
export const QUERIES = {
  GV$OB_SERVERS: "SELECT * FROM oceanbase.GV$OB_SERVERS",
  DBA_OB_SERVERS: "SELECT * FROM oceanbase.DBA_OB_SERVERS",
  DBA_OB_UNITS: "SELECT * FROM oceanbase.DBA_OB_UNITS",
  GV$OB_UNITS: "SELECT * FROM oceanbase.GV$OB_UNITS",
  DBA_OB_TENANTS: "SELECT * FROM oceanbase.DBA_OB_TENANTS",
  DBA_OB_RESOURCE_POOLS: "SELECT * FROM oceanbase.DBA_OB_RESOURCE_POOLS",
  DBA_OB_UNIT_CONFIGS: "SELECT * FROM oceanbase.DBA_OB_UNIT_CONFIGS",
  GV$OB_MEMSTORE: "SELECT * FROM oceanbase.GV$OB_MEMSTORE",
  DBA_OB_ZONES: "SELECT * FROM oceanbase.DBA_OB_ZONES",
  // Unlike SHOW PARAMETERS, this has the hidden ones, and each tenant's own.
  parameters: `SELECT * FROM oceanbase.GV$OB_PARAMETERS WHERE name IN (${SETTING_NAMES.join(", ")})`,
} as const;
export type QueryName = keyof typeof QUERIES;

/** Something that had to be assumed, and the query whose result would settle it. */
export interface Assumption {
  readonly message: string;
  readonly query?: string;
}

export class Assumptions {
  readonly list: Assumption[] = [];

  add(message: string, query?: QueryName): void {
    this.list.push({ message, ...(query && { query: `${QUERIES[query]};` }) });
  }

  /** One line for all the servers or units that it holds for, if there are any. */
  addFor(names: readonly (string | number)[], message: (names: string) => string, query?: QueryName): void {
    if (names.length > 0) this.add(message(someOf(names)), query);
  }
}

const NAMES_SHOWN = 6;

export function someOf(names: readonly (string | number)[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  return names.slice(0, NAMES_SHOWN).join(", ") + more;
}

/** An export that cannot be used as it is, and the queries whose results would mend it. */
export function lacking(cause: string, ...queries: QueryName[]): InputError {
  const lines = queries.map((name) => `\n  ${QUERIES[name]};`).join("");
  return new InputError(`${cause}. Run this in the sys tenant, and add the output:${lines}`);
}
