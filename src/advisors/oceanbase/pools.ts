import type { Row } from "./sheet.js";
import type { Tenants } from "./tenants.js";
import type { Views } from "./views.js";

/** What a unit config holds besides its sizes, which one that replaces it must keep. */
const OPTIONS = ["MAX_IOPS", "MIN_IOPS", "IOPS_WEIGHT", "MAX_NET_BANDWIDTH", "NET_BANDWIDTH_WEIGHT"] as const;

/** What the export shows of a unit's pool, and of that pool's unit config. */
export interface Pool {
  readonly id?: number;
  readonly name?: string;
  readonly configId?: number;
  readonly configName?: string;
  /** Like `MAX_IOPS 10000`. Absent if the export shows none of those columns. */
  readonly options?: readonly string[];
}

function optionsIn(row: Row | undefined): string[] | undefined {
  if (!row?.sheet.hasAny(...OPTIONS)) return undefined;
  // Longer numbers are "no limit", which is the default.
  return OPTIONS.flatMap((name) => (/^\d{1,15}$/.test(row.text(name) ?? "") ? `${name} ${row.text(name)}` : []));
}

/** Joins a unit to DBA_OB_RESOURCE_POOLS and DBA_OB_UNIT_CONFIGS, as far as the export has them. */
export class Pools {
  private readonly pools = new Map<number | undefined, Row>();
  private readonly poolsOfTenant = new Map<string | undefined, Row[]>();
  private readonly configs = new Map<number | undefined, Row>();

  constructor(views: Views, tenants: Tenants) {
    for (const row of views.pools.flatMap((sheet) => sheet.rows)) this.pools.set(row.id("RESOURCE_POOL_ID") ?? -1, row);
    for (const row of this.pools.values()) {
      const tenant = tenants.knownAs(row);
      if (tenant !== undefined) this.poolsOfTenant.set(tenant, [...(this.poolsOfTenant.get(tenant) ?? []), row]);
    }
    for (const row of views.configs.flatMap((sheet) => sheet.rows))
      this.configs.set(row.id("UNIT_CONFIG_ID") ?? -1, row);
  }

  config(id: number | undefined): Row | undefined {
    return this.configs.get(id);
  }

  /** `shown` is what the unit's own rows say. GV$OB_UNITS names no pool, but a tenant has one in each zone. */
  of(shown: Pool, unit: Row, tenant: string | undefined): Pool {
    const inZone = (row: Row): boolean =>
      row
        .text("ZONE_LIST")
        ?.split(";")
        .includes(unit.text("ZONE") ?? "") ?? false;
    const pool = shown.id === undefined ? this.poolsOfTenant.get(tenant)?.find(inZone) : this.pools.get(shown.id);
    const configId = shown.configId ?? pool?.id("UNIT_CONFIG_ID");
    const config = this.config(configId);
    return {
      id: shown.id ?? pool?.id("RESOURCE_POOL_ID"),
      name: shown.name ?? pool?.text("NAME"),
      configId,
      configName: shown.configName ?? config?.text("UNIT_CONFIG_NAME") ?? config?.text("NAME"),
      options: optionsIn(config) ?? optionsIn(unit),
    };
  }
}
