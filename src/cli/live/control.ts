import type { Command } from "commander";
import type { RouteRequest } from "../../protocol/routes.js";
import type { StatusView, UnitView } from "../../protocol/views.js";
import { connect } from "../connect.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { EXIT, printResult } from "../output.js";
import { renderUnits } from "../render/status.js";
import { DETACH_OPTION } from "./flags.js";
import { followCluster } from "./watching.js";

type Action = RouteRequest<"controlUnit">["action"];

/** A unit's id, or a tenant's name. */
export function targetOf(text: string): { unit: number } | { tenant: string } {
  return /^\d{1,15}$/.test(text) ? { unit: Number(text) } : { tenant: text };
}

const DOING = { stop: "Stopping", start: "Starting", restart: "Restarting", pin: "Pinned", unpin: "Unpinned" };
const STUCK: readonly UnitView["state"][] = ["failing", "unreachable", "dataMissing"];

/** The units, once each has reached the state or cannot, and no roll-out of theirs is still going. */
export function settledUnits(
  status: StatusView,
  ids: readonly number[],
  goal: UnitView["state"],
): UnitView[] | undefined {
  const units = status.units.filter((unit) => ids.includes(unit.id));
  const closed = new Set(
    status.servers.filter((server) => server.status === "maintenance").map((server) => server.address),
  );
  const isStuck = (unit: UnitView): boolean =>
    STUCK.includes(unit.state) || (unit.state === "stopped" && closed.has(unit.server));
  const rolling = status.tenants.some(
    ({ name, rollout }) => rollout && !rollout.halted && units.some((unit) => unit.tenant === name),
  );
  if (rolling && !units.some(isStuck)) return undefined;
  return units.every((unit) => unit.state === goal || isStuck(unit)) ? units : undefined;
}

/** `stop`, `start`, `restart`, `pin` and `unpin` differ only in their word. */
export function controlCommand(action: Action, summary: string, goal?: UnitView["state"]): Command {
  const command = newCommand(action, summary, `ballast ${action} acme`, `ballast ${action} 1001`)
    .argument("<target>", "a tenant's name or a unit's id", targetOf)
    .option(...JSON_OPTION);
  if (goal) command.option(...DETACH_OPTION);
  return command.action(async (target: ReturnType<typeof targetOf>, options: { json?: boolean; detach?: boolean }) => {
    const client = connect();
    const done = await ("unit" in target
      ? client.controlUnit({ ...target, action })
      : client.controlTenant({ ...target, action }));
    if (!goal || options.detach)
      return printResult(options, done, ({ units }) => `${DOING[action]} unit ${units.join(", ")}.`);
    const units = await followCluster(client, (status) => settledUnits(status, done.units, goal));
    printResult(options, { units: units.map((unit) => unit.id) }, () => renderUnits(units));
    if (units.some((unit) => unit.state !== goal)) process.exitCode = EXIT.failed;
  });
}
