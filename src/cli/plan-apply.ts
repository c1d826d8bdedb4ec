import type { Command } from "commander";
import { DETACH_OPTION } from "./live/flags.js";
import { JSON_OPTION, newCommand } from "./options.js";

const PLAN_LIMIT_MB = 64;

async function applyPlan(path: string, options: { detach?: boolean; json?: boolean }): Promise<void> {
  const [{ readText }, { parsePlanFile }, { connect }, { follow, patiently }, { concludeWith }] = await Promise.all([
    import("../platform/read-text.js"),
    import("../protocol/files/plan-file.js"),
    import("./connect.js"),
    import("./live/watching.js"),
    import("./live/outcome.js"),
  ]);
  const { name, text } = await readText(path, PLAN_LIMIT_MB);
  const plan = await parsePlanFile(name, text);
  const client = connect();
  const answer = await client.applyPlan({ plan });
  const operation = await follow(client, answer, () => options.detach === true);
  const plans = await Promise.all(answer.plans.map(({ id }) => patiently(() => client.plan({ id }))));
  concludeWith(options, { ...answer, plans }, operation);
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
