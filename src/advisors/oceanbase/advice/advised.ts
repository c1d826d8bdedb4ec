import type { Cluster, ClusterUnit } from "../../../model/cluster.js";
import type { Move } from "../../../model/plan.js";
import type { NewUnits, PlanReport } from "../../../model/plan-report.js";
import { BYTES_PER_MB, formatSize } from "../../../model/quantities.js";
import { growthFrom } from "../../../model/resources.js";
import type { Answer } from "../../../planner/questions/room/answer.js";
import { arrivalsOf, type Step } from "../accounts.js";
import { type Growth, zoneOf } from "../growth.js";
import { growthLines } from "../growth-script.js";
import { ownPlacement } from "../placement.js";
import { QUERIES, someOf } from "../queries.js";
import { ownRounds, type Round } from "../rebalance.js";
import { describeUnchecked, reservationsOf } from "../rules/doubts.js";
import { expands, flagsThatPass, LEAST_UNIT, type Refusal } from "../rules/refusals.js";
import { deletionLines, type Line } from "../script.js";
import type { Survey } from "../survey.js";
import { FIRST_MADE_UP_ID } from "../unit-ids.js";
import { errorOfRoom, errorOfSharing, sharersOf } from "./own-error.js";

/** An answer, with what the question is in OceanBase's terms. */
export interface OwnAnswer extends Answer {
  readonly growth?: Growth;
  /** The tenant that new units are for. */
  readonly tenant?: string;
  /** The rules that the request breaks, whatever room there is. */
  readonly refused?: readonly Refusal[];
  /** `lastMoves` are among the report's, but in no wave of the script. DELETE SERVER makes them if `isAutomatic`. */
  readonly deletion?: {
    readonly servers: readonly string[];
    readonly isAutomatic: boolean;
    readonly lastMoves: readonly Move[];
  };
}

export interface ZoneRound extends Round {
  /** What keeps the balancer from looking at this zone for now. */
  readonly pausedBecause?: string;
  /** The number of moves in the older versions, which give the log disk no weight. */
  readonly movesWithoutLogDisk: number;
}

/** What `--json` adds as `oceanbase`. */
export interface Advice extends Pick<Survey, "counted" | "assumed" | "skipped"> {
  /** For `room`: what OceanBase would answer before any move. */
  readonly error?: { readonly code: number; readonly message: string };
  /** What its own balancer would do after the plan, if it is on. */
  readonly balancer?: { readonly enabled: boolean; readonly zones: readonly ZoneRound[] };
  readonly cautions: readonly string[];
}

export interface Advised {
  readonly report: PlanReport & { readonly oceanbase: Advice };
  /** What the script runs: moves in waves, and then the rest. */
  readonly waves: readonly Move[];
  readonly finale: readonly Line[];
}

export function hasUnitIds({ holdings }: Survey): boolean {
  return holdings.every(({ id }) => id < FIRST_MADE_UP_ID);
}

/** The new units, on the servers that OceanBase's own placement would choose. */
function placed(outcome: Cluster, newUnits: readonly NewUnits[]): ClusterUnit[] {
  const lastId = outcome.units.reduce((last, unit) => Math.max(last, unit.id), 0);
  const places = newUnits.flatMap((wanted) => {
    const placement = ownPlacement(outcome, wanted);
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
  const older = ownRounds(cluster, survey.settings, ["milliCpu", "memoryMb"]);
  const pauseIn = (zone: string): string | undefined => {
    const { server, cause } = survey.pausedBecause.get(zone) ?? {};
    return server === undefined || outcome.servers.some(({ address }) => address === server) ? cause : undefined;
  };
  const zones = ownRounds(cluster, survey.settings).map((round, index) => ({
    ...round,
    pausedBecause: pauseIn(round.zone),
    movesWithoutLogDisk: older[index]?.moves.length ?? 0,
  }));
  return { enabled: survey.settings.enable_rebalance, zones };
}

function cautionsFor({ report, newUnits = [], growth }: OwnAnswer, survey: Survey): string[] {
  const supposed = [...new Set(report.moves.map(({ to }) => to))].filter((address) => !survey.accounts.has(address));
  const logDisk = growth ? undefined : newUnits[0]?.size.logDiskMb;
  return [
    logDisk !== undefined && `Each new unit is counted with ${formatSize(logDisk)} of log disk.`,
    supposed.length > 0 && `${someOf(supposed)} must first join, with ALTER SYSTEM ADD SERVER. Use the real addresses.`,
  ].filter((caution) => typeof caution === "string");
}

/** What must be done besides the moves, for a yes to hold. */
function conditionsOf({ growth, tenant, newUnits = [], deletion }: OwnAnswer, survey: Survey): string[] {
  const shared = growth?.resizes.find(({ sharers }) => sharers.length > 0);
  const isCreated = ({ zone, runsOn }: NewUnits): boolean =>
    !runsOn && survey.holdings.some((unit) => unit.tenant === tenant && zoneOf(survey, unit) === zone);
  return [
    shared &&
      `${growth?.tenant} gets a unit config of its own, as --sql prints, since ${sharersOf(shared)} ${shared.isConfigShown ? "shares" : "may share"} the one that it has`,
    tenant !== undefined &&
      newUnits.some(isCreated) &&
      `the units go to another tenant, since ${tenant} can have no second pool in a zone (4657); for its own, ask with --grow and --units`,
    deletion &&
      `you take ${someOf(deletion.servers)} out of the cluster with ALTER SYSTEM DELETE SERVER, as --sql prints`,
  ].filter((condition) => typeof condition === "string");
}

/** Offers no size that OceanBase would refuse, and claims no proof from an export that leaves units out. */
function inOwnTerms(report: PlanReport, survey: Survey): PlanReport {
  const leastMb = Math.max(LEAST_UNIT.memoryMb, survey.settings.__min_full_resource_pool_memory / BYTES_PER_MB);
  const largest = report.largest?.filter(
    ({ milliCpu, memoryMb }) => milliCpu >= LEAST_UNIT.milliCpu && memoryMb >= leastMb,
  );
  const own = { ...report, largest };
  if (survey.unitsListed === "all" && hasUnitIds(survey)) return own;
  const unproven = { ...own, lowerBound: Math.min(1, own.lowerBound), optimal: own.optimal && own.moves.length <= 1 };
  if (own.status === "done") return unproven;
  const cause = `no plan reaches the goal with the units that the export lets it move; add the output of ${QUERIES.DBA_OB_UNITS}`;
  return { ...unproven, status: "partial", code: "unchecked", reason: cause };
}

/** No move cures these, so what the search said of room is left out. */
function refusedReport(report: PlanReport, refused: readonly Refusal[]): PlanReport {
  const flags = flagsThatPass(refused);
  const errors = refused.map(({ code, message }) => `error ${code}: ${message}`).join("; and with ");
  const reason = `OceanBase refuses it with ${errors}${flags.length > 0 ? `. The least that passes is ${flags.join(" ")}` : ""}`;
  const { refusals, largest, server, servers, ...rest } = report;
  return { ...rest, status: "impossible", code: "refused", reason, optimal: false, lowerBound: 0 };
}

/** All the room that an answer takes, in the script's order. */
function stepsOf({ report, growth, outcome }: OwnAnswer, added: readonly ClusterUnit[]): Step[] {
  const homes = new Map(outcome.units.map(({ id, server }) => [id, server]));
  const grown = (growth?.resizes.filter(expands) ?? []).flatMap(({ units, before, after }) =>
    units.flatMap(({ id, server, isLeftover }) =>
      isLeftover ? [] : { unit: id, to: homes.get(id) ?? server, size: growthFrom(before, after) },
    ),
  );
  return [...report.moves, ...grown, ...added.map(({ server, size }) => ({ to: server, size }))];
}

function finaleOf({ growth, deletion, report }: OwnAnswer, survey: Survey): Line[] {
  if (report.status !== "done") return [];
  if (growth) return growthLines(survey, growth);
  if (!deletion) return [];
  const isDeleting = (address: string): boolean => survey.servers.listed.get(address)?.status === "draining";
  return deletionLines(deletion.servers, deletion.isAutomatic ? [] : deletion.lastMoves, survey.settings, isDeleting);
}

/** A plan's report as it holds for a real cluster, with what OceanBase's own rules make of it. */
export function advised(cluster: Cluster, answer: OwnAnswer, survey: Survey): Advised {
  const { growth, tenant, deletion, refused = [] } = answer;
  const { counted, assumed, skipped } = survey;
  if (refused[0]) {
    const error = { code: refused[0].code, message: refused[0].message };
    const oceanbase = { counted, assumed, skipped, error, cautions: [] };
    return { report: { ...refusedReport(answer.report, refused), oceanbase }, waves: [], finale: [] };
  }
  const report = inOwnTerms(answer.report, survey);
  const isDone = report.status === "done";
  const added = isDone ? placed(answer.outcome, answer.newUnits ?? []) : [];
  const isKept = ({ address }: { address: string }): boolean => !deletion?.servers.includes(address);
  const outcome = {
    ...answer.outcome,
    servers: answer.outcome.servers.filter(isKept),
    units: [...answer.outcome.units, ...added],
  };
  const grown = answer.outcome.units.filter((unit) => unit.tenant !== undefined && unit.tenant === report.grows);
  const servers = [
    ...grown.map((unit) => unit.server).filter((server) => report.servers?.includes(server)),
    ...added.map((unit) => unit.server),
  ];
  const sharingError = (isShown: boolean): Refusal | undefined =>
    growth?.resizes
      .filter(({ isConfigShown }) => isConfigShown === isShown)
      .map((resize) => errorOfSharing(cluster, survey, resize))
      .find(Boolean);
  const { unchecked, provisos } = reservationsOf({
    survey,
    growth,
    tenant,
    arrivals: arrivalsOf(survey, cluster, stepsOf(answer, added)),
    failsIfShared: sharingError(false) !== undefined,
    isAutomatic: deletion?.isAutomatic,
    isOfWholeServers: report.goal === "drain",
  });
  const verdict =
    unchecked.length > 0
      ? ({
          status: "partial",
          optimal: false,
          code: "unchecked",
          reason: describeUnchecked(unchecked),
          unchecked,
        } as const)
      : { provisos: [...conditionsOf(answer, survey), ...provisos] };
  const alsoUnchecked = unchecked.length > 0 &&
    report.moves.length > 0 && { reason: `${report.reason}; and ${describeUnchecked(unchecked)}` };
  const finale = finaleOf(answer, survey);
  const oceanbase = {
    counted,
    assumed,
    skipped,
    error: sharingError(true) ?? errorOfRoom(cluster, answer),
    balancer: report.goal === "room" && report.moves.length === 0 ? undefined : balancerAfter(outcome, report, survey),
    cautions: cautionsFor(answer, survey),
  };
  return {
    report: {
      ...report,
      ...(added.length > 0 && { server: servers[0], servers }),
      ...(isDone ? verdict : alsoUnchecked),
      oceanbase,
    },
    waves: report.moves.filter((move) => !deletion?.lastMoves.includes(move)),
    // What cannot be taken back is only shown, until the doubt is settled.
    finale:
      unchecked.length > 0
        ? finale.flatMap((line) => ("sql" in line ? line.sql.split("\n").map((note) => ({ note })) : line))
        : finale,
  };
}
