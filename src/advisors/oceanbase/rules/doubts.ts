// What an export may lack that could turn a yes into a no.
import { unique } from "remeda";
import type { Reservations } from "../../../model/plan-report.js";
import type { Arrival } from "../accounts.js";
import type { Growth } from "../growth.js";
import { QUERIES, type QueryName, someOf } from "../queries.js";
import type { Amounts } from "../servers.js";
import type { Survey } from "../survey.js";
import { memstoreFloors } from "./refusals.js";

/** What a yes rests on. */
export interface Claim {
  readonly survey: Survey;
  readonly arrivals: readonly Arrival[];
  readonly growth?: Growth;
  /** The tenant that new units are for. */
  readonly tenant?: string;
  /** Whether the growth would be refused if every unit of the same size shared the tenant's config. */
  readonly failsIfShared?: boolean;
  /** It is about all that a server holds, as a drain or a loss is. */
  readonly isOfWholeServers?: boolean;
  /** OceanBase chooses the places, and so also looks at the data disks. */
  readonly isAutomatic?: boolean;
}

interface Rule {
  readonly query: QueryName;
  /** Completes "the export does not show". */
  lacks(claim: Claim): string | false;
}

function naming(names: readonly (string | number)[], message: (names: string) => string): string | false {
  return names.length > 0 && message(someOf(unique(names)));
}

function takers({ arrivals }: Claim, test: (arrival: Arrival) => boolean): string[] {
  return arrivals.filter(test).map(({ server }) => server);
}

/** What a server has given out is known from all its units, or from *_ASSIGNED and its ungranted pools. */
function unknownUse(field: keyof Amounts, column: string): Rule {
  const isUnknown = ({ servers, accounts, unitsListed }: Survey, { server, size }: Arrival): boolean => {
    const live = servers.live.get(server);
    const guessed = accounts.get(server)?.holdings.filter((unit) => unit.guessed.includes(field)) ?? [];
    if (!live || size[field] === 0) return false;
    if (live.assigned[field] === undefined) return unitsListed !== "all" || guessed.length > 0;
    return guessed.some(({ tenant }) => tenant === undefined);
  };
  return {
    query: "DBA_OB_UNITS",
    lacks: (claim) =>
      naming(
        takers(claim, (arrival) => isUnknown(claim.survey, arrival)),
        (names) => `the ${column} of every unit on ${names}`,
      ),
  };
}

function unknownSize(field: keyof Amounts, column: string): Rule {
  return {
    query: "DBA_OB_UNITS",
    lacks: ({ arrivals, growth }) => {
      const units = [
        ...arrivals.flatMap(({ unit }) => unit ?? []),
        ...(growth?.resizes.flatMap(({ units }) => units) ?? []),
      ];
      const ids = units.filter(({ guessed }) => guessed.includes(field)).map(({ id }) => id);
      return naming(ids, (names) => `${column} of unit ${names}`);
    },
  };
}

/** GV$OB_UNITS has no rows from a dead server. */
function unitsOfTheDead({ survey, growth, arrivals, isOfWholeServers = false }: Claim): string | false {
  if (survey.hasBooks) return false;
  const dead = survey.cluster.servers.filter(({ status }) => status === "inactive").map(({ address }) => address);
  if (isOfWholeServers && survey.servers.listed.size === 0) return "whether a dead server holds units";
  const matters = isOfWholeServers || growth !== undefined || arrivals.some(({ unit }) => unit);
  return matters && naming(dead, (names) => `the units of ${names}, which is down`);
}

/** An ungranted pool is mostly what a dropped tenant left, so the listed units are the measure of one. */
function leavesRoomForAnyUnit({ survey, arrivals, isOfWholeServers }: Claim): boolean {
  const fields = ["milliCpu", "maxMilliCpu", "memory", "logDisk"] as const;
  const isAmple = ({ size, left }: Arrival): boolean =>
    fields.every((field) => size[field] === 0 || survey.holdings.every((unit) => unit.size[field] <= left[field]));
  return !isOfWholeServers && arrivals.every((arrival) => arrival.isInPlace && isAmple(arrival));
}

const RULES: readonly Rule[] = [
  { query: "DBA_OB_UNITS", lacks: unitsOfTheDead },
  {
    query: "DBA_OB_UNITS",
    lacks: (claim) =>
      !claim.survey.showsUngranted && !leavesRoomForAnyUnit(claim) && "whether an ungranted pool holds the room",
  },
  {
    query: "DBA_OB_UNITS",
    lacks: ({ survey }) => naming(survey.cutShort, (places) => `all the rows that the footer counts at ${places}`),
  },
  {
    query: "GV$OB_SERVERS",
    lacks: (claim) =>
      naming(
        takers(claim, ({ size, left }) => size.logDisk > 0 && left.logDisk === Infinity),
        (names) => `LOG_DISK_CAPACITY of ${names}`,
      ),
  },
  unknownUse("logDisk", "LOG_DISK_SIZE"),
  unknownUse("maxMilliCpu", "MAX_CPU"),
  unknownSize("logDisk", "LOG_DISK_SIZE"),
  unknownSize("maxMilliCpu", "MAX_CPU"),
  unknownSize("milliCpu", "MIN_CPU"),
  {
    query: "GV$OB_SERVERS",
    lacks: (claim) =>
      naming(
        takers(claim, ({ size, left, blurBytes }) =>
          (["memory", "logDisk"] as const).some((field) => size[field] > 0 && left[field] < blurBytes),
        ),
        (names) => `that the room on ${names} is enough to the byte, since it fits only as sizes are rounded`,
      ),
  },
  {
    query: "DBA_OB_UNITS",
    lacks: ({ survey, growth }) =>
      growth !== undefined &&
      survey.unitsListed !== "all" &&
      `every unit, and so not which share the unit config of ${growth.tenant}`,
  },
  {
    query: "DBA_OB_UNITS",
    lacks: ({ growth, failsIfShared = false }) =>
      failsIfShared &&
      `UNIT_CONFIG_ID, and so not whether other units of its size share the config of ${growth?.tenant}`,
  },
  {
    query: "DBA_OB_UNITS",
    lacks: ({ survey, growth }) =>
      naming(
        growth ? survey.replicas.zonesUnseen(growth.tenant) : [],
        (zones) => `the units of ${growth?.tenant} in ${zones}`,
      ),
  },
  {
    query: "DBA_OB_UNITS",
    lacks: ({ growth }) =>
      naming(
        growth?.resizes.flatMap(({ units }) => units.flatMap(({ id, isDeleting }) => (isDeleting ? id : []))) ?? [],
        (ids) => `that unit ${ids} is gone, which is being deleted and would be resized too`,
      ),
  },
  {
    query: "GV$OB_MEMSTORE",
    lacks: ({ survey, growth }) =>
      naming(
        memstoreFloors(survey, growth).flatMap(({ server, leastMb }) => (leastMb === undefined ? server : [])),
        (names) => `MEMSTORE_USED on ${names}, which limits how far memory may shrink`,
      ),
  },
  {
    query: "DBA_OB_UNITS",
    lacks: ({ survey, tenant }) =>
      tenant !== undefined && survey.unitsListed !== "all" && `every unit, and so not which servers hold ${tenant}`,
  },
  {
    query: "DBA_OB_TENANTS",
    lacks: ({ survey: { tenantNames, holdings }, tenant }) =>
      tenant !== undefined &&
      !holdings.some((unit) => unit.tenant === tenant) &&
      [...tenantNames].some(([id, name]) => name === String(id)) &&
      `the tenants' names, and so not which servers hold ${tenant}`,
  },
  {
    query: "DBA_OB_TENANTS",
    lacks: ({ survey: { replicas }, arrivals }) =>
      naming(
        unique(arrivals.flatMap(({ unit, isInPlace }) => (isInPlace ? [] : (unit?.tenant ?? [])))).filter(
          (tenant) => replicas.serviceOf(tenant) === "mayStop" && replicas.hasUnitDown(tenant),
        ),
        (names) => `that LOCALITY leaves ${names} a majority of replicas to copy from`,
      ),
  },
];

/** What is named beside a yes, but leaves it standing. Each completes "provided that". */
const PROVISOS: readonly ((claim: Claim) => string | false)[] = [
  ({ survey, arrivals }) =>
    !survey.showsUngranted &&
    arrivals.length > 0 &&
    "no ungranted pool larger than any listed unit holds the room (DBA_OB_UNITS would show one)",
  ({ arrivals, isAutomatic = false }) =>
    isAutomatic &&
    arrivals.some(
      ({ unit, left }) => unit?.tenant !== undefined && (unit.size.dataDisk === 0 || left.dataDisk === Infinity),
    ) &&
    "the data disks hold the units' data, whose size is not shown",
];

export function reservationsOf(claim: Claim): Required<Reservations> {
  const unchecked = RULES.flatMap(({ query, lacks }) => {
    const message = lacks(claim);
    return message === false ? [] : [{ message, query: `${QUERIES[query]};` }];
  });
  return { unchecked, provisos: unchecked.length > 0 ? [] : PROVISOS.flatMap((proviso) => proviso(claim) || []) };
}

/** Why a yes is withheld, and what would settle it. */
export function describeUnchecked(unchecked: Required<Reservations>["unchecked"]): string {
  const queries = unique(unchecked.map(({ query }) => query.replace(/;$/, "")));
  return `the export does not show ${unchecked.map(({ message }) => message).join(", nor ")}; add the output of ${queries.join(" and of ")}`;
}
