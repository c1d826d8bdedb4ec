import type { Command } from "commander";
import type { RouteRequest } from "../../protocol/api/routes.js";
import { connect } from "../connect.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { renderUnits } from "../render/status.js";
import { DETACH_OPTION } from "./flags.js";
import { conclude, concludeWith, unitsOf } from "./outcome.js";
import { follow } from "./watching.js";

type Action = RouteRequest<"controlUnit">["action"];

/** A unit's id, or a tenant's name. */
export function targetOf(text: string): { unit: number } | { tenant: string } {
  return /^\d{1,15}$/.test(text) ? { unit: Number(text) } : { tenant: text };
}

const DOING = { stop: "Stopping", start: "Starting", restart: "Restarting", pin: "Pinned", unpin: "Unpinned" };

/** `stop`, `start`, `restart`, `pin` and `unpin` differ only in their word. */
export function controlCommand(action: Action, summary: string): Command {
  const command = newCommand(action, summary, `ballast ${action} acme`, `ballast ${action} 1001`)
    .argument("<target>", "a tenant's name or a unit's id", targetOf)
    .option(...JSON_OPTION);
  const waits = action !== "pin" && action !== "unpin";
  if (waits) command.option(...DETACH_OPTION);
  return command.action(async (target: ReturnType<typeof targetOf>, options: { json?: boolean; detach?: boolean }) => {
    const client = connect();
    const done = await ("unit" in target
      ? client.controlUnit({ ...target, action })
      : client.controlTenant({ ...target, action }));
    if (!waits || options.detach) return conclude(options, done, `${DOING[action]} unit ${done.units.join(", ")}.`);
    const operation = await follow(client, done);
    const units = options.json ? [] : await unitsOf(client, operation);
    concludeWith(options, done, operation, units[0] ? renderUnits(units) : "");
  });
}
