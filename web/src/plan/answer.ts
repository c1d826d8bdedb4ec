// Puts a question to the same engine that the CLI and the root service use.

import type { Cluster } from "../../../src/model/cluster.js";
import { InputError } from "../../../src/model/errors.js";
import type { PlanRequest } from "../../../src/model/plan.js";
import type { PlanReport, ServerLoss } from "../../../src/model/plan-report.js";
import { addLoad, formatResources, NO_RESOURCES, resized } from "../../../src/model/resources.js";
import { failoverReportOf, lossChecks } from "../../../src/planner/questions/losses.js";
import { plan } from "../../../src/planner/questions/plan.js";
import type { Search } from "../../../src/planner/questions/room/answer.js";
import { answerGrowth, answerNew } from "../../../src/planner/questions/room/questions.js";
import { pictureOf } from "../../../src/planner/report/page.js";
import { reportOf } from "../../../src/planner/report/report.js";
import { basisOf } from "../../../src/planner/rules/basis.js";
import { booksOf } from "../../../src/planner/rules/books.js";
import { demandOf, failedRules } from "../../../src/planner/rules/fit.js";
import { loadOf, zoneLoad } from "../../../src/planner/rules/load.js";
import { type Zone, zonesOf } from "../../../src/planner/rules/zones.js";
import { planFileSchema } from "../../../src/protocol/files/plan-file.js";
import type { Destinations, Preview, Question } from "./question.js";

type Progress = (text: string) => void;

function previewOf(report: PlanReport, cluster: Cluster): Preview {
  const basis = basisOf(
    cluster,
    report.zones.map(({ zone }) => zone),
  );
  return { ...pictureOf(report, cluster), plan: planFileSchema.parse({ ...report, basis }) };
}

function destinationsOf(cluster: Cluster, id: number): Destinations {
  const unit = cluster.units.find((each) => each.id === id);
  const zone = zonesOf(cluster).find((each) => unit && each.units.includes(unit));
  if (!unit || !zone) throw new InputError(`there is no unit ${id}`);
  if (unit.migratingTo !== undefined) throw new InputError(`unit ${id} is already moving to ${unit.migratingTo}`);
  const books = [...booksOf(zone).values()];
  const { weights, average } = zoneLoad(books);
  const destinations = books
    .filter(({ server }) => server.address !== unit.server)
    .map((book) => ({
      server: book.server.address,
      failed: failedRules(book, demandOf(unit)),
      load: loadOf(book, weights),
      loadAfter: loadOf({ ...book, settled: addLoad(book.settled, unit.load ?? unit.size) }, weights),
    }))
    .sort((a, b) => Math.sign(a.failed.length) - Math.sign(b.failed.length) || a.load - b.load);
  const { tolerancePercent } = cluster;
  return { unit: id, from: unit.server, size: formatResources(unit.size), average, tolerancePercent, destinations };
}

async function checkFailover(cluster: Cluster, progress: Progress): Promise<Preview> {
  const addresses = cluster.servers.map(({ address }) => address);
  const losses: ServerLoss[] = [];
  for (const check of lossChecks(cluster, addresses, async (lost) => plan(lost, { goal: "replace" }))) {
    progress(`Checked ${losses.length} of ${addresses.length} servers…`);
    losses.push(await check());
  }
  return pictureOf(failoverReportOf(cluster, losses, true), cluster);
}

async function findRoom(
  cluster: Cluster,
  question: Question & { goal: "room" | "grow" },
  search: Search,
): Promise<PlanReport> {
  const zones = zonesOf(cluster).filter(({ name }) => name === (question.zone ?? name));
  if (zones.length === 0) throw new InputError(`there is no server in zone ${question.zone}`);
  if (question.goal === "room") {
    const size = resized(NO_RESOURCES, question);
    return (await answerNew(cluster, { zones, size, units: question.units ?? 1 }, search)).report;
  }
  const { tenant, units } = question;
  const own = zones.filter((zone: Zone) => zone.units.some((unit) => unit.tenant === tenant));
  if (own.length === 0)
    throw new InputError(`no unit in ${question.zone ?? "the cluster"} belongs to a tenant ${tenant}`);
  return (await answerGrowth(cluster, { zones: own, tenant, change: question, units }, search)).report;
}

export async function answer(given: Cluster, question: Question, progress: Progress): Promise<Preview | Destinations> {
  if (question.goal === "move") return destinationsOf(given, question.unit);
  if (question.goal === "failover") return checkFailover(given, progress);
  const search: Search = async (cluster, request, maxMoves) =>
    plan(cluster, request, {
      maxMoves,
      progress: ({ zone, fraction }) => progress(`Zone ${zone}: ${Math.floor(100 * fraction)}% searched…`),
    });
  if (question.goal === "room" || question.goal === "grow")
    return previewOf(await findRoom(given, question, search), given);
  const asked = question.goal === "balance" ? question.tolerancePercent : undefined;
  const cluster = { ...given, tolerancePercent: asked ?? given.tolerancePercent };
  const request: PlanRequest = question;
  return previewOf(reportOf(cluster, request, await search(cluster, request)), cluster);
}
