// Asks as the plan commands do, in this process.

import { adviseOn, adviseOnFailover } from "../../../src/advisors/oceanbase/advice/ask.js";
import { ownVerdict, renderScript } from "../../../src/cli/oceanbase/render-advice.js";
import { flagOf } from "../../../src/cli/plan/session.js";
import { CHOSEN_RESOURCES } from "../../../src/model/resources.js";
import { plan } from "../../../src/planner/questions/plan.js";
import { asked, settingViewsOf, survey, viewsOf, without } from "./support.js";

const door = {
  nameOf: flagOf,
  plan: async (cluster, request, limits) => plan(cluster, request, { ...limits, effort: 0.02 }),
};

/** Every view, but for the views and columns in `lacks`. */
export function exportOf(world, lacks = []) {
  const views = Object.entries({ ...viewsOf(world), ...settingViewsOf(world) }).filter(
    ([name]) => !lacks.includes(name),
  );
  return views.map(([name, rows]) => asked(`SELECT * FROM oceanbase.${name}`, without(rows, ...lacks))).join("");
}

async function told(text, question) {
  const found = survey(text);
  const own = await adviseOn(found.cluster, found, question, door);
  const script = renderScript(own.report, found.cluster, own);
  const statements = script.split("\n").filter((line) => /^(ALTER|CREATE)/.test(line));
  return { ...own.report, script, statements, lastLine: ownVerdict(own.report).at(-1) };
}

/** Amounts are in thousandths of a core, and MiB. */
export function room(text, { server, ...question }) {
  const sizes = CHOSEN_RESOURCES.flatMap(({ key, write }) =>
    question[key] === undefined ? [] : [[key, write(question[key])]],
  );
  return told(text, { goal: "room", ...question, ...Object.fromEntries(sizes), servers: server });
}

export function drain(text, ...servers) {
  return told(text, { goal: "drain", servers });
}

export function failover(text, ...servers) {
  const found = survey(text);
  return adviseOnFailover(
    found.cluster,
    found,
    { goal: "failover", servers: servers.length > 0 ? servers : undefined },
    flagOf,
  );
}
