import { isDeepEqual } from "remeda";
import type { Cluster, ClusterUnit } from "../../model/cluster.js";
import type { PlanRequest } from "../../model/plan.js";
import type { NewUnits, PlanReport } from "../../model/plan-report.js";
import { formatSize } from "../../model/quantities.js";
import { shortByBytes } from "../../oceanbase/accounts.js";
import { ownPlacement } from "../../oceanbase/placement.js";
import { lacking, QUERIES, someOf } from "../../oceanbase/queries.js";
import { type HasRoom, ownRounds, type Round } from "../../oceanbase/rebalance.js";
import type { Survey } from "../../oceanbase/survey.js";
import { SYS_TENANT } from "../../oceanbase/tenants.js";
import { shortages } from "../../planner/fit.js";
import type { Answer } from "../../planner/room/answer.js";

/** The default of __min_full_resource_pool_memory. */
const MIN_POOL_MEMORY_MB = 5 * 1024;
const MIN_LOG_DISK_MB = 2 * 1024;
const ERRORS = {
  4624: "a server lacks the room",
  4656: "there are more units than servers that take them",
  4733: "too few servers have room",
  4734: "every server already holds a unit of the tenant",
};

export interface ZoneRound extends Round {
  /** What keeps the balancer from looking at this zone for now. */
  readonly pausedBecause?: string;
  /** The number of moves in the older versions, which give the log disk no weight. */
  readonly movesWithoutLogDisk: number;
}

/** What `--json` adds as `oceanbase`. */
export interface Advice extends Pick<Survey, "counted" | "assumed"> {
  /** For `room`: what OceanBase would answer before any move. */
  readonly error?: { readonly code: number; readonly message: string };
  /** What its own balancer would do after the plan, if it is on. */
  readonly balancer?: { readonly enabled: boolean; readonly zones: readonly ZoneRound[] };
  readonly cautions: readonly string[];
}

const hasRoom: HasRoom = (server, used, size) =>
  shortages({ server, used, settled: used, owners: new Set() }, size).length === 0;

/** Refuses a question that the units which an export leaves out would decide. */
export function requireUnits({ unitsListed }: Survey, goal: PlanRequest["goal"] | "failover"): void {
  if (unitsListed === "all" || goal === "room" || (goal === "balance" && unitsListed === "some")) return;
  throw lacking(`the export does not list every unit, which \`plan ${goal}\` needs`, "DBA_OB_UNITS");
}

function errorNow(cluster: Cluster, { report, newUnits = [] }: Answer): Advice["error"] {
  const refused = (code: keyof typeof ERRORS, place: string): Advice["error"] => ({
    code,
    message: `${ERRORS[code]} (${place})`,
  });
  const homes = new Set(
    cluster.units.filter(({ tenant }) => tenant !== undefined && tenant === report.grows).map((unit) => unit.server),
  );
  const stopped = report.refusals?.filter(({ server, failed }) => homes.has(server) && failed.length > 0) ?? [];
  const silent = stopped.find(({ failed }) => failed[0]?.rule === "status");
  if (silent) return { code: 4179, message: `a unit cannot grow on a server that is not active (${silent.server})` };
  if (stopped.length > 0) return refused(4624, someOf(stopped.map(({ server }) => server)));
  for (const wanted of newUnits) {
    const placement = ownPlacement(cluster, wanted, hasRoom);
    if (!("error" in placement)) continue;
    if (!wanted.runsOn) return refused(placement.error, `zone ${wanted.zone}`);
    // No statement makes a new unit on a chosen server, but MIGRATE UNIT asks for the same room.
    if (placement.error === 4733) return refused(4624, someOf(wanted.runsOn));
  }
  return undefined;
}

/** The new units, on the servers that OceanBase's own placement would choose. */
function placed(outcome: Cluster, newUnits: readonly NewUnits[]): ClusterUnit[] {
  const lastId = outcome.units.reduce((last, unit) => Math.max(last, unit.id), 0);
  const places = newUnits.flatMap((wanted) => {
    const placement = ownPlacement(outcome, wanted, hasRoom);
    return ("servers" in placement ? placement.servers : []).map((server) => ({ server, ...wanted }));
  });
  return places.map(({ server, size, owner }, index) => {
    const tenant = owner?.replace(/^tenant /, "");
    return { id: lastId + 1 + index, tenant, server, size, pinned: false, keepData: true };
  });
}

function balancerAfter(outcome: Cluster, report: PlanReport, survey: Survey): Advice["balancer"] {
  if (survey.unitsListed !== "all") return undefined;
  const concerned = new Set(report.zones.map(({ zone }) => zone));
  const cluster = { ...outcome, servers: outcome.servers.filter(({ zone }) => concerned.has(zone)) };
  const older = ownRounds(cluster, survey.settings, hasRoom, ["milliCpu", "memoryMb"]);
  const zones = ownRounds(cluster, survey.settings, hasRoom).map((round, index) => ({
    ...round,
    pausedBecause: survey.pausedBecause.get(round.zone),
    movesWithoutLogDisk: older[index]?.moves.length ?? 0,
  }));
  return { enabled: survey.settings.enable_rebalance, zones };
}

function cautionsFor(cluster: Cluster, { report, outcome, newUnits = [] }: Answer, survey: Survey): string[] {
  const isResized = outcome.units.some(({ size }, index) => !isDeepEqual(size, cluster.units[index]?.size));
  const isSmall = newUnits.some(
    ({ size }) => size.memoryMb < MIN_POOL_MEMORY_MB || size.milliCpu < 1000 || size.logDiskMb < MIN_LOG_DISK_MB,
  );
  const sysUnits = new Set(cluster.units.filter(({ tenant }) => tenant === SYS_TENANT).map(({ id }) => id));
  const supposed = [...new Set(report.moves.map(({ to }) => to))].filter((address) => !survey.accounts.has(address));
  const logDisk = report.grows === undefined ? newUnits[0]?.size.logDiskMb : undefined;
  return [
    logDisk !== undefined && `Each new unit is counted with ${formatSize(logDisk)} of log disk.`,
    isSmall &&
      report.grows === undefined &&
      "OceanBase refuses a unit under 1 CPU or 2G of log disk (4659), and by default a pool under 5G of memory (1235).",
    isResized && "Altering a unit config changes every pool that uses it. This plan counts only this tenant's units.",
    report.stranded?.some(({ unit }) => sysUnits.has(unit)) &&
      "ALTER SYSTEM DELETE SERVER moves a sys unit by itself, and so does MIGRATE UNIT by hand.",
    supposed.length > 0 && `${someOf(supposed)} must first join, with ALTER SYSTEM ADD SERVER. Use the real addresses.`,
    ...shortByBytes(survey.accounts, report.moves),
  ].filter((caution) => typeof caution === "string");
}

/** Says why a unit is pinned, and claims no proof from an export that leaves units out. */
function inOwnTerms(report: PlanReport, { heldBecause, unitsListed }: Survey): PlanReport {
  const told = (reason: string, unit: number): string =>
    reason.replace("is pinned", `is left alone: ${heldBecause.get(unit)}`);
  const retold = <T extends { unit: number; reason: string }>(entry: T): T => ({
    ...entry,
    reason: told(entry.reason, entry.unit),
  });
  const reason = report.reason?.replace(/unit (\d+) is pinned/g, (words, unit) => told(words, Number(unit)));
  const own = { ...report, reason, stranded: report.stranded?.map(retold), obstacles: report.obstacles?.map(retold) };
  if (unitsListed === "all") return own;
  const unproven = { ...own, lowerBound: Math.min(1, own.lowerBound), optimal: own.optimal && own.moves.length <= 1 };
  if (own.status === "done") return unproven;
  const cause = `no plan reaches the goal with the units that the export lists; add the output of ${QUERIES.DBA_OB_UNITS}`;
  return { ...unproven, status: "partial", reason: cause };
}

/** A plan's report as it holds for a real cluster, with what OceanBase's own rules make of it. */
export function advised(cluster: Cluster, answer: Answer, survey: Survey): PlanReport & { oceanbase: Advice } {
  const report = inOwnTerms(answer.report, survey);
  const added = report.status === "done" ? placed(answer.outcome, answer.newUnits ?? []) : [];
  const outcome = { ...answer.outcome, units: [...answer.outcome.units, ...added] };
  const grown = answer.outcome.units.filter(({ tenant }) => tenant !== undefined && tenant === report.grows);
  const servers = [
    ...grown.map((unit) => unit.server).filter((server) => report.servers?.includes(server)),
    ...added.map((unit) => unit.server),
  ];
  return {
    ...report,
    ...(added.length > 0 && { server: servers[0], servers }),
    oceanbase: {
      counted: survey.counted,
      assumed: survey.assumed,
      error: errorNow(cluster, answer),
      balancer:
        report.goal === "room" && report.moves.length === 0 ? undefined : balancerAfter(outcome, report, survey),
      cautions: cautionsFor(cluster, answer, survey),
    },
  };
}
