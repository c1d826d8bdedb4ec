// What OceanBase refuses however much room there is, so that no move cures it.
import { BYTES_PER_MB, formatCpu, formatSize } from "../../../model/quantities.js";
import { growthFrom, type Resources } from "../../../model/resources.js";
import type { Growth, Resize } from "../growth.js";
import { someOf } from "../queries.js";
import type { Survey } from "../survey.js";
import { SYS_TENANT } from "../tenants.js";

export const LEAST_UNIT = { milliCpu: 1000, memoryMb: 1024, logDiskMb: 2048 };
/** After shrinking, the memstore may be this full. */
const MEMSTORE_FILL = 0.9;

export interface RoomRequest {
  readonly survey: Survey;
  /** The sizes that configs are to have. */
  readonly sizes: readonly Resources[];
  readonly growth?: Growth;
}

export interface Refusal {
  readonly code: number;
  readonly message: string;
  /** Where a larger size cures it: the least that does. */
  readonly least?: Partial<typeof LEAST_UNIT>;
}

interface Rule {
  readonly code: number;
  check(request: RoomRequest): Omit<Refusal, "code"> | false | undefined;
}

function valueFloor(field: keyof typeof LEAST_UNIT, option: string, format: (amount: number) => string): Rule {
  const least = LEAST_UNIT[field];
  return {
    code: 4659,
    check: ({ sizes }) => {
      const low = sizes.find((size) => size[field] < least);
      return (
        low && {
          message: `${option} ${format(low[field])} is under the minimum of ${format(least)}`,
          least: { [field]: least },
        }
      );
    },
  };
}

function poolFloor({ survey, sizes }: RoomRequest): ReturnType<Rule["check"]> {
  const memoryMb = Math.ceil(survey.settings.__min_full_resource_pool_memory / BYTES_PER_MB);
  const low = sizes.find((size) => size.memoryMb < memoryMb);
  const isShown = survey.given.get(SYS_TENANT)?.__min_full_resource_pool_memory !== undefined;
  const source = isShown ? "" : " (its default, since the export does not show it; OBD sets 2G)";
  const floor = `the ${formatSize(memoryMb)} floor of __min_full_resource_pool_memory${source}`;
  return low && { message: `MEMORY_SIZE ${formatSize(low.memoryMb)} is under ${floor}`, least: { memoryMb } };
}

export function expands({ before, after }: Resize): boolean {
  return Object.values(growthFrom(before, after)).some((amount) => amount > 0);
}

/** The servers of the units whose memory shrinks, each with the least that its memstore allows, if that is shown. */
export function memstoreFloors(
  survey: Survey,
  growth?: Growth,
): { server: string; afterMb: number; leastMb?: number }[] {
  const shrinking = growth?.resizes.filter(({ before, after }) => after.memoryMb < before.memoryMb) ?? [];
  return shrinking.flatMap(({ units, before, after }) =>
    units
      .flatMap(({ server, migratingTo }) => (migratingTo ? [server, migratingTo] : [server]))
      .map((server) => {
        const fill = survey.memstoreFills.get(`${growth?.tenant} ${server}`);
        const leastMb =
          fill === undefined
            ? undefined
            : Math.min(before.memoryMb, Math.ceil((before.memoryMb * fill) / MEMSTORE_FILL));
        return { server, afterMb: after.memoryMb, leastMb };
      }),
  );
}

function fullMemstore({ survey, growth }: RoomRequest): ReturnType<Rule["check"]> {
  const full = memstoreFloors(survey, growth).filter(({ afterMb, leastMb = 0 }) => afterMb < leastMb);
  const memoryMb = Math.max(...full.map(({ leastMb = 0 }) => leastMb));
  const places = someOf(full.map(({ server }) => server));
  return full.length > 0 && { message: `the memstore on ${places} would be over 90% full`, least: { memoryMb } };
}

export function isActive({ servers }: Survey, address: string): boolean {
  const status = servers.listed.get(address)?.status ?? "active";
  return servers.live.has(address) && (status === "active" || status === "blocked");
}

function inactiveHome({ survey, growth }: RoomRequest): ReturnType<Rule["check"]> {
  const homes = growth?.resizes.filter(expands).flatMap(({ units }) => units.map(({ server }) => server)) ?? [];
  const inactive = homes.filter((address) => !isActive(survey, address));
  return (
    inactive.length > 0 && {
      message: `a unit cannot grow on a server that is not active (${someOf(inactive)}), so drain that first`,
    }
  );
}

function unitNumRule(cause: (growth: Growth, survey: Survey) => string | false): Rule {
  return {
    code: 4179,
    check: ({ survey, growth }) => {
      const message = growth?.unitNum !== undefined && cause(growth, survey);
      return message !== false && { message };
    },
  };
}

/** In the order in which OceanBase checks. */
const RULES: readonly Rule[] = [
  valueFloor("milliCpu", "MIN_CPU", formatCpu),
  valueFloor("memoryMb", "MEMORY_SIZE", formatSize),
  valueFloor("logDiskMb", "LOG_DISK_SIZE", formatSize),
  { code: 4179, check: inactiveHome },
  { code: 1235, check: fullMemstore },
  { code: 1235, check: poolFloor },
  unitNumRule(
    ({ otherZones }) =>
      otherZones.length > 0 &&
      `UNIT_NUM is the same in all of a tenant's zones, so ask about ${someOf(otherZones)} too`,
  ),
  unitNumRule(
    ({ tenant }, { holdings }) =>
      holdings.some((unit) => unit.tenant === tenant && unit.isDeleting) &&
      `UNIT_NUM cannot rise while units of ${tenant} are being deleted`,
  ),
  unitNumRule(
    ({ tenant }, { given }) =>
      given.get(tenant)?.enable_rebalance === false &&
      `UNIT_NUM cannot change while enable_rebalance is off in tenant ${tenant}`,
  ),
];

/** Every rule that the request breaks, so that mending one does not only bring up the next. */
export function refusalsOf(request: RoomRequest): Refusal[] {
  return RULES.flatMap(({ code, check }) => {
    const found = check(request);
    return found ? [{ code, ...found }] : [];
  });
}

/** The flags that end all those refusals that a larger size ends. */
export function flagsThatPass(refusals: readonly Refusal[]): string[] {
  const flags = [
    ["milliCpu", "--cpu", formatCpu],
    ["memoryMb", "--memory", formatSize],
    ["logDiskMb", "--log-disk", formatSize],
  ] as const;
  return flags.flatMap(([field, flag, format]) => {
    const least = Math.max(0, ...refusals.map((refusal) => refusal.least?.[field] ?? 0));
    return least > 0 ? [`${flag} ${format(least)}`] : [];
  });
}
