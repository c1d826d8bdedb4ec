import type { Command } from "commander";
import type { RouteRequest } from "../../protocol/api/routes.js";
import { connect } from "../connect.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { renderUnits } from "../render/status.js";
import { DETACH_OPTION } from "./flags.js";
import { conclude, History } from "./outcome.js";
import { type Goal, settledRollouts, settledUnits } from "./settling.js";
import { followCluster } from "./watching.js";

type Action = RouteRequest<"controlUnit">["action"];

/** A unit's id, or a tenant's name. */
export function targetOf(text: string): { unit: number } | { tenant: string } {
  return /^\d{1,15}$/.test(text) ? { unit: Number(text) } : { tenant: text };
}

const DOING = { stop: "Stopping", start: "Starting", restart: "Restarting", pin: "Pinned", unpin: "Unpinned" };

/** `stop`, `start`, `restart`, `pin` and `unpin` differ only in their word. */
export function controlCommand(action: Action, summary: string, goal?: Goal): Command {
  const command = newCommand(action, summary, `ballast ${action} acme`, `ballast ${action} 1001`)
    .argument("<target>", "a tenant's name or a unit's id", targetOf)
    .option(...JSON_OPTION);
  if (goal) command.option(...DETACH_OPTION);
  return command.action(async (target: ReturnType<typeof targetOf>, options: { json?: boolean; detach?: boolean }) => {
    const client = connect();
    const history = await History.fromNow(client);
    const done = await ("unit" in target
      ? client.controlUnit({ ...target, action })
      : client.controlTenant({ ...target, action }));
    if (!goal || options.detach) return conclude(options, done, `${DOING[action]} unit ${done.units.join(", ")}.`);
    const isRollout = action === "restart" && "tenant" in target;
    const { units, problems } = await followCluster(client, (status) =>
      isRollout ? settledRollouts(status, done.units) : settledUnits(status, done.units, goal),
    );
    const kills = action === "start" ? [] : await history.forcedKills(done.units);
    const result = { units: done.units, warnings: await history.relapses(units), problems: [...kills, ...problems] };
    conclude(options, result, units[0] ? renderUnits(units) : "");
  });
}
