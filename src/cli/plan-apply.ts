import type { Command } from "commander";
import { DETACH_OPTION } from "./live/flags.js";
import { JSON_OPTION, newCommand } from "./options.js";
import { EXIT } from "./output.js";

const PLAN_LIMIT_MB = 64;

async function applyPlan(path: string, options: { detach?: boolean; json?: boolean }): Promise<void> {
  const [{ readText }, { parsePlanFile }, { connect }, { followPlans }, { describePlan }, { conclude, History }] =
    await Promise.all([
      import("../platform/read-text.js"),
      import("../protocol/files/plan-file.js"),
      import("./connect.js"),
      import("./live/watching.js"),
      import("./render/moves.js"),
      import("./live/outcome.js"),
    ]);
  const { name, text } = await readText(path, PLAN_LIMIT_MB);
  const plan = await parsePlanFile(name, text);
  const client = connect();
  const history = await History.fromNow(client);
  const started = (await client.applyPlan({ plan })).plans;
  const plans = options.detach
    ? started
    : await followPlans(
        client,
        started.map(({ id }) => id),
      );
  const casualties = await history.casualtiesOfMoves(plan.moves.map(({ unit }) => unit));
  conclude(options, { plans, ...casualties }, plans.map(describePlan).join("\n") || "The plan has no moves.");
  if (plans.some(({ state }) => state === "stopped")) process.exitCode = EXIT.failed;
}

export function applyCommand(): Command {
  return newCommand(
    "apply",
    "Run exactly the moves of a saved plan, or name what has changed and move nothing.",
    "ballast plan apply plan.json",
  )
    .argument("<plan>", "a file that --out saved; - is standard input")
    .option(...DETACH_OPTION)
    .option(...JSON_OPTION)
    .action(applyPlan);
}
