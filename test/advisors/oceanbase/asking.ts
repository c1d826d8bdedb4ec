// Asks as the plan commands do, in this process.
import { advised } from "../../../src/cli/oceanbase/advice.js";
import { answerDrain } from "../../../src/cli/oceanbase/drain.js";
import { ownVerdict, renderScript } from "../../../src/cli/oceanbase/render-advice.js";
import { failoverOnOceanBase } from "../../../src/cli/plan/failover.js";
import { answerRoom } from "../../../src/cli/plan/room.js";
import { plan } from "../../../src/planner/questions/plan.js";
import { asked, settingViewsOf, survey, viewsOf, without } from "./support.js";

const search = async (cluster, request, maxMoves) => plan(cluster, request, { maxMoves, effort: 0.02 });

/** Every view, but for the views and columns in `lacks`. */
export function exportOf(world, lacks = []) {
  const views = Object.entries({ ...viewsOf(world), ...settingViewsOf(world) }).filter(
    ([name]) => !lacks.includes(name),
  );
  return views.map(([name, rows]) => asked(`SELECT * FROM oceanbase.${name}`, without(rows, ...lacks))).join("");
}

function told(found, answer) {
  const own = advised(found.cluster, answer, found);
  const script = renderScript(own.report, found.cluster, own);
  const statements = script.split("\n").filter((line) => /^(ALTER|CREATE)/.test(line));
  return { ...own.report, script, statements, lastLine: ownVerdict(own.report).at(-1) };
}

export async function room(text, question) {
  const found = survey(text);
  return told(found, await answerRoom({ cluster: found.cluster, survey: found }, question, search));
}

export async function drain(text, ...servers) {
  const found = survey(text);
  return told(found, await answerDrain(found.cluster, found, servers, search));
}

export function failover(text, ...servers) {
  const found = survey(text);
  return failoverOnOceanBase(found.cluster, found, servers.length > 0 ? servers : [...found.accounts.keys()]);
}
