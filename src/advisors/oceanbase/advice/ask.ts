// The planner's questions, with OceanBase's own rules applied before and after the search.
import type { Cluster } from "../../../model/cluster.js";
import type { FailoverReport } from "../../../model/plan-report.js";
import { resized } from "../../../model/resources.js";
import { answer, checked, type Door, type MovesGoal, type Question, searchAt } from "../../../planner/questions/ask.js";
import { failoverReportOf } from "../../../planner/questions/losses.js";
import type { Goal, NameOf, Typed } from "../../../planner/questions/typed.js";
import { zonesHolding } from "../../../planner/rules/zones.js";
import { Failover } from "../failover.js";
import { growthOf } from "../growth.js";
import { lacking } from "../queries.js";
import { refusalsOf } from "../rules/refusals.js";
import type { Survey } from "../survey.js";
import { LOG_DISK_PER_MEMORY } from "../units.js";
import { type Advised, advised, hasUnitIds, type OwnAnswer } from "./advised.js";
import { answerDrain } from "./drain.js";

/** Refuses a question that the units which an export leaves out would decide. */
export function requireUnits(survey: Survey, goal: Goal): void {
  const { unitsListed } = survey;
  if (goal === "room") return;
  if (goal !== "failover" && !hasUnitIds(survey))
    throw lacking(`the units have no UNIT_ID, which the moves of \`plan ${goal}\` need`, "DBA_OB_UNITS");
  if (unitsListed === "all" || (goal === "balance" && unitsListed === "some")) return;
  throw lacking(`the export does not list every unit, which \`plan ${goal}\` needs`, "DBA_OB_UNITS");
}

/** The tenant with units that goes by this name, in any letter case, or by this id. */
function tenantCalled({ cluster, tenantNames }: Survey, typed: string): string | undefined {
  const names = cluster.units.flatMap((unit) => unit.tenant ?? []);
  if (names.includes(typed)) return typed;
  return tenantNames.get(Number(typed)) ?? names.find((name) => name.toLowerCase() === typed.toLowerCase());
}

/** Where the export could hide the tenant, says what it lacks. */
function tenantToGrow(survey: Survey, typed: string, nameOf: NameOf): string {
  const tenant = tenantCalled(survey, typed);
  if (tenant !== undefined) return tenant;
  const cause = `${nameOf("grow")}: no unit belongs to a tenant ${typed}`;
  if (survey.unitsListed !== "all") throw lacking(cause, "DBA_OB_UNITS", "DBA_OB_TENANTS");
  if (![...survey.tenantNames].some(([id, name]) => name === String(id))) return typed;
  throw lacking(
    `${cause}, but some tenants are known only by id, which ${nameOf("grow")} also takes`,
    "DBA_OB_TENANTS",
  );
}

/** The question as OceanBase would take it, and the rules that it breaks whatever room there is. */
function underOwnRules(
  survey: Survey,
  question: Question<"room">,
  hasLogDisk: boolean,
): [Question<"room">, Pick<OwnAnswer, "growth" | "tenant" | "refused">] {
  if (question.goal === "grow") {
    const { tenant, zones, change, units } = question;
    const names = zones.map(({ name }) => name);
    const growth = growthOf(survey, tenant, names, (size) => resized(size, change), units);
    const refused = growth && refusalsOf({ survey, growth, sizes: growth.resizes.map(({ after }) => after) });
    return [question, { growth, refused }];
  }
  const { runsOn, size: asked } = question;
  const logDiskPerMemory = hasLogDisk ? 0 : LOG_DISK_PER_MEMORY;
  const size = hasLogDisk ? asked : { ...asked, logDiskMb: logDiskPerMemory * asked.memoryMb };
  const tenant = question.tenant && (tenantCalled(survey, question.tenant) ?? question.tenant);
  // MIGRATE UNIT takes a unit at the size that it has, whatever the floors are by now.
  const isMigration =
    runsOn &&
    tenant &&
    survey.cluster.units.some((unit) => unit.tenant === tenant && unit.size.memoryMb === size.memoryMb);
  const refused = isMigration ? [] : refusalsOf({ survey, sizes: [size] });
  return [
    { ...question, size, tenant, logDiskPerMemory },
    { tenant, refused },
  ];
}

async function ownAnswer(cluster: Cluster, survey: Survey, typed: Typed<MovesGoal>, door: Door): Promise<OwnAnswer> {
  const grow = typed.grow === undefined ? undefined : tenantToGrow(survey, String(typed.grow), door.nameOf);
  const asked = checked(cluster, { ...typed, grow }, door.nameOf);
  if (asked.goal === "balance") return answer(cluster, asked, door);
  if (asked.goal === "drain") return answerDrain(cluster, survey, asked.servers, searchAt(door, asked), asked.maxMoves);
  const [question, own] = underOwnRules(survey, asked, typed.logDisk !== undefined);
  const maxMoves = own.refused?.length ? 0 : asked.maxMoves;
  return { ...(await answer(cluster, { ...question, maxMoves }, door)), ...own };
}

/** `cluster` is the survey's, with any servers that are only supposed. */
export async function adviseOn(
  cluster: Cluster,
  survey: Survey,
  typed: Typed<MovesGoal>,
  door: Door,
): Promise<Advised> {
  requireUnits(survey, typed.goal);
  return advised(cluster, await ownAnswer(cluster, survey, typed, door), survey);
}

export function adviseOnFailover(
  cluster: Cluster,
  survey: Survey,
  typed: Typed<"failover">,
  nameOf: NameOf,
): FailoverReport {
  requireUnits(survey, typed.goal);
  const { servers } = checked(cluster, typed, nameOf);
  const [failover, asked] = [new Failover(cluster, survey), new Set(servers)];
  const losses = zonesHolding(cluster, servers).flatMap((zone) =>
    zone.servers.filter(({ address }) => asked.has(address)).map(({ address }) => failover.lossOf(address, zone.name)),
  );
  return failover.judged(failoverReportOf(cluster, losses));
}
