// A unit has no size of its own: it has its pool's unit config, which other pools may have too.
import { groupBy, isDeepEqual, unique } from "remeda";
import type { Resources } from "../../model/resources.js";
import { roundedUp } from "./accounts.js";
import type { Survey } from "./survey.js";
import type { Holding } from "./units.js";

/** The units of a tenant that have one unit config, and the size that they are to take. */
export interface Resize {
  readonly units: readonly [Holding, ...Holding[]];
  readonly before: Resources;
  readonly after: Resources;
  /** The other units that altering the config would change. */
  readonly sharers: readonly Holding[];
  /** Whether the export shows the config. If not, the sharers are all other units of this size. */
  readonly isConfigShown: boolean;
}

/** What `--grow` asks of OceanBase. */
export interface Growth {
  readonly tenant: string;
  readonly resizes: readonly Resize[];
  /** The new UNIT_NUM, if it rises. */
  readonly unitNum?: number;
  /** The tenant's zones that were not asked about. */
  readonly otherZones: readonly string[];
}

function sizeOf({ size }: Holding): Resources {
  return { ...roundedUp(size), dataDiskMb: 0 };
}

function configOf({ origin }: Holding): number | string | undefined {
  return origin.configId ?? origin.configName;
}

function mayShareConfig(a: Holding, b: Holding): boolean {
  const [first, second] = [configOf(a), configOf(b)];
  return first !== undefined && typeof first === typeof second ? first === second : isDeepEqual(sizeOf(a), sizeOf(b));
}

export function zoneOf({ servers }: Survey, { zone, server }: Holding): string {
  return zone ?? servers.live.get(server)?.zone ?? "";
}

export function growthOf(
  survey: Survey,
  tenant: string,
  zones: readonly string[],
  resized: (size: Resources) => Resources,
  unitNum = 0,
): Growth {
  const inBooks = survey.holdings.filter(({ isLeftover, isDeleting }) => !isLeftover || isDeleting);
  const own = inBooks.filter((unit) => unit.tenant === tenant);
  const asked = new Set(own.filter((unit) => zones.includes(zoneOf(survey, unit))));
  const byConfig = groupBy([...asked], (unit) => JSON.stringify([configOf(unit), sizeOf(unit)]));
  const resizes = Object.values(byConfig).map((units) => ({
    units,
    before: sizeOf(units[0]),
    after: resized(sizeOf(units[0])),
    sharers: inBooks.filter((other) => !asked.has(other) && mayShareConfig(units[0], other)),
    isConfigShown: configOf(units[0]) !== undefined,
  }));
  const countIn = (zone: string): number =>
    own.filter((unit) => !unit.isDeleting && zoneOf(survey, unit) === zone).length;
  return {
    tenant,
    resizes: resizes.filter(({ before, after }) => !isDeepEqual(before, after)),
    unitNum: zones.some((zone) => countIn(zone) < unitNum) ? unitNum : undefined,
    otherZones: unique(own.map((unit) => zoneOf(survey, unit))).filter((zone) => !zones.includes(zone)),
  };
}

/** Whether the units must first get a config of their own, since altering theirs would, or might, change others. */
export function needsOwnConfig({ sharers }: Resize, { unitsListed }: Survey): boolean {
  return sharers.length > 0 || unitsListed !== "all";
}
