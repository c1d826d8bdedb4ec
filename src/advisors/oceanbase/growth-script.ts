import { groupBy, unique } from "remeda";
import { BYTES_PER_MB, formatCpu } from "../../model/quantities.js";
import type { Resources } from "../../model/resources.js";
import { type Growth, needsOwnConfig, type Resize, zoneOf } from "./growth.js";
import type { Line } from "./script.js";
import type { Survey } from "./survey.js";
import type { Holding } from "./units.js";

/** No other character reaches a statement, since some clients act on one wherever it stands. */
const PLAIN_NAME = /^[\p{L}\p{N}_$.-]+$/u;
const FILL_IN = "Put the names that this query shows in place of <...>.";
const ROUNDED = "The export rounds sizes. Check those that are to stay against the old config.";
const POOLS_QUERY =
  "SELECT t.TENANT_ID, t.TENANT_NAME, p.RESOURCE_POOL_ID, p.NAME AS POOL_NAME, p.ZONE_LIST, c.NAME AS CONFIG_NAME\n" +
  "FROM oceanbase.DBA_OB_RESOURCE_POOLS p JOIN oceanbase.DBA_OB_UNIT_CONFIGS c ON c.UNIT_CONFIG_ID = p.UNIT_CONFIG_ID\n" +
  "JOIN oceanbase.DBA_OB_TENANTS t ON t.TENANT_ID = p.TENANT_ID;";

/** Quoted sizes are whole numbers with a unit, and bare ones are bytes. */
function sizeLiteral(bytes: number): string {
  const sizeMb = bytes / BYTES_PER_MB;
  if (!Number.isInteger(sizeMb)) return String(bytes);
  return sizeMb % 1024 === 0 ? `'${sizeMb / 1024}G'` : `'${sizeMb}M'`;
}

/** A size that stays is given in the unit's exact bytes. */
function sizeOptions({ units: [{ size }], before, after }: Resize, withUnchanged: boolean): string[] {
  const bytes = (field: keyof Resources, exact: number): string =>
    sizeLiteral(after[field] === before[field] ? exact : after[field] * BYTES_PER_MB);
  const options: [keyof Resources, string][] = [
    ["maxMilliCpu", `MAX_CPU ${formatCpu(after.maxMilliCpu)}`],
    ["milliCpu", `MIN_CPU ${formatCpu(after.milliCpu)}`],
    ["memoryMb", `MEMORY_SIZE ${bytes("memoryMb", size.memory)}`],
    ["logDiskMb", `LOG_DISK_SIZE ${bytes("logDiskMb", size.logDisk)}`],
  ];
  return options.filter(([field]) => withUnchanged || after[field] !== before[field]).map(([, option]) => option);
}

class Writer {
  hasBlanks = false;
  private readonly taken: Set<string>;

  constructor(
    private readonly survey: Survey,
    private readonly tenant: string,
  ) {
    this.taken = new Set(survey.namesTaken);
  }

  /** A blank is a syntax error until it is filled in, so it can change nothing by mistake. */
  name(name: string | undefined, blank: string, quote = "`"): string {
    if (name !== undefined && PLAIN_NAME.test(name)) return `${quote}${name}${quote}`;
    this.hasBlanks = true;
    return `<${blank.replace(/[^\w ]/g, "_")}>`;
  }

  resize(resize: Resize): Line[] {
    const [{ origin }] = resize.units;
    if (!needsOwnConfig(resize, this.survey)) {
      const config = this.name(origin.configName, `CONFIG_NAME in ${zoneOf(this.survey, resize.units[0])}`);
      return [{ sql: `ALTER RESOURCE UNIT ${config} ${sizeOptions(resize, false).join(", ")};` }];
    }
    const config = this.freshName(`${formatCpu(resize.after.milliCpu)}c_${resize.after.memoryMb}m`);
    const options = [...sizeOptions(resize, true), ...(origin.options ?? [])];
    const pools = Object.values(groupBy(resize.units, (unit) => JSON.stringify([unit.origin.id, unit.origin.name])));
    return [
      { note: `A unit config for ${this.tenant} alone, so that no other unit changes.` },
      ...(origin.options
        ? []
        : [{ note: "The export does not show the old config's IOPS limits. Add any that it has." }]),
      ...(resize.units[0].row.blurBytes("MEMORY_SIZE", "LOG_DISK_SIZE") > 0 ? [{ note: ROUNDED }] : []),
      { sql: `CREATE RESOURCE UNIT ${config} ${options.join(", ")};` },
      ...pools.flatMap((units) => this.repoint(units, resize.sharers, config)),
    ];
  }

  /** A pool has one config for all its zones, so one that reaches beyond those asked about is split first. */
  private repoint(units: readonly [Holding, ...Holding[]], sharers: readonly Holding[], config: string): Line[] {
    const { id, name } = units[0].origin;
    const zonesOf = (some: readonly Holding[]): string[] => unique(some.map((unit) => zoneOf(this.survey, unit)));
    const beyond = sharers.filter(
      ({ tenant, origin }) => tenant === this.tenant && origin.id === id && origin.name === name,
    );
    const pool = this.name(name, id === undefined ? `POOL_NAME in ${zonesOf(units)[0]}` : `POOL_NAME of pool ${id}`);
    const alter = (target: string): Line => ({ sql: `ALTER RESOURCE POOL ${target} UNIT '${config}';` });
    const unseen = id === undefined && name === undefined;
    const assumption = unseen
      ? [{ note: "This takes the tenant to have one pool. If it has more, alter each, and split none." }]
      : [];
    if (beyond.length === 0) return [...assumption, alter(pool)];
    const zones = zonesOf([...units, ...beyond]);
    const parts = zones.map((zone) => this.freshName(`pool_${zone}`));
    const quoted = zones.map((zone) => this.name(zone, "zone", "'"));
    return [
      ...assumption,
      { sql: `ALTER RESOURCE POOL ${pool} SPLIT INTO ('${parts.join("', '")}') ON (${quoted.join(", ")});` },
      ...parts.slice(0, zonesOf(units).length).map(alter),
    ];
  }

  private freshName(suffix: string): string {
    const stem = `${this.tenant.slice(0, 40)}_${suffix.slice(0, 40)}`.replace(/\W/g, "_").toLowerCase();
    let name = stem;
    for (let serial = 2; this.taken.has(name); serial++) name = `${stem}_${serial}`;
    this.taken.add(name);
    return name;
  }
}

/** The statements that make the tenant grow, once any moves have ended. */
export function growthLines(survey: Survey, { tenant, resizes, unitNum }: Growth): Line[] {
  const writer = new Writer(survey, tenant);
  const lines = resizes.flatMap((resize) => writer.resize(resize));
  if (unitNum !== undefined) {
    const name = writer.name(survey.tenantNames.get(Number(tenant)) === tenant ? undefined : tenant, "TENANT_NAME");
    lines.push({ sql: `ALTER RESOURCE TENANT ${name} UNIT_NUM ${unitNum};` });
  }
  return writer.hasBlanks ? [{ note: FILL_IN }, { sql: POOLS_QUERY }, ...lines] : lines;
}
