// Puts a question to the same engine that the CLI and the root service use.

import type { Cluster } from "../../../src/model/cluster.js";
import { InputError } from "../../../src/model/errors.js";
import type { PlanProgress } from "../../../src/model/plan.js";
import type { PlanReport } from "../../../src/model/plan-report.js";
import { addLoad, formatResources } from "../../../src/model/resources.js";
import { ask } from "../../../src/planner/questions/ask.js";
import { plan } from "../../../src/planner/questions/plan.js";
import type { Goal } from "../../../src/planner/questions/typed.js";
import { pictureOf } from "../../../src/planner/report/page.js";
import { basisOf } from "../../../src/planner/rules/basis.js";
import { booksOf } from "../../../src/planner/rules/books.js";
import { demandOf, failedRules } from "../../../src/planner/rules/fit.js";
import { loadOf, zoneLoad } from "../../../src/planner/rules/load.js";
import { zonesOf } from "../../../src/planner/rules/zones.js";
import { planFileSchema } from "../../../src/protocol/files/plan-file.js";
import type { Destinations, Preview, Question } from "./question.js";
import { LABELS } from "./question.js";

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

export async function answer(
  cluster: Cluster,
  question: Question,
  progress: Progress,
): Promise<Preview | Destinations> {
  if (question.goal === "move") return destinationsOf(cluster, question.unit);
  const onSearched = ({ zone, fraction }: PlanProgress): void =>
    progress(`Zone ${zone}: ${Math.floor(100 * fraction)}% searched…`);
  const labels: Partial<Record<string, string>> = LABELS;
  const report = await ask<Goal>(cluster, question, {
    nameOf: (key) => labels[key] ?? key,
    onChecked: (count, total) => progress(`Checked ${count} of ${total} servers…`),
    plan: async (each, request, limits) =>
      plan(each, request, { ...limits, progress: request.goal === "replace" ? undefined : onSearched }),
  });
  return report.goal === "failover" ? pictureOf(report, cluster) : previewOf(report, cluster);
}
