import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { OperationError } from "../../model/errors.js";
import type { RouteRequest } from "../../protocol/api/routes.js";
import type { ApplyView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { conclude, History } from "../live/outcome.js";
import { settledDiscards, settledRollouts } from "../live/settling.js";
import { followCluster, followPlans } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { print, printProgress, printWarning } from "../output.js";
import { describePlan } from "../render/moves.js";
import { renderUnits } from "../render/status.js";

/** Each round makes room for one tenant in one zone, or for one unit's growth. */
const MAX_ROOM_ROUNDS = 100;

type Flags = Omit<RouteRequest<"apply">, "tenants"> & { json?: boolean; wait?: boolean };

async function readTenants(path: string): Promise<RouteRequest<"apply">["tenants"]> {
  const [{ readText }, { parseDocument }, file] = await Promise.all([
    import("../../platform/read-text.js"),
    import("../../protocol/files/document.js"),
    import("../../protocol/files/tenants-file.js"),
  ]);
  const { name, text } = await readText(path, file.MAX_TENANTS_FILE_MB);
  return file.toTenantsEntries((await parseDocument(name, text, file.tenantsFileSchema)).tenants);
}

async function applyMakingRoom(client: Client, request: RouteRequest<"apply">): Promise<ApplyView> {
  const moves: ApplyView["changes"][number][] = [];
  for (let round = 0; round < MAX_ROOM_ROUNDS; round += 1) {
    const result = await client.apply(request);
    if (result.roomPlan === undefined) return { ...result, changes: [...moves, ...result.changes] };
    moves.push(...result.changes);
    const stopped = (await followPlans(client, [result.roomPlan])).find((plan) => plan.state !== "done");
    if (stopped) throw new OperationError(`no room was made, and nothing was applied. ${describePlan(stopped)}`);
  }
  throw new OperationError(
    `the file still does not fit after making room ${MAX_ROOM_ROUNDS} times; nothing was applied`,
  );
}

function renderChanges({ applied, changes }: ApplyView): string {
  if (changes.length === 0) return "Nothing to change.";
  const lines = changes.map(({ tenant, message }) => `${tenant}: ${message}`);
  return [...lines, applied ? "Applied." : "A dry run: nothing was changed."].join("\n");
}

/** Waits on every tenant of the file, changed or not, and gives what fell short. */
async function waitForServices(
  client: Client,
  history: History,
  names: ReadonlySet<string>,
  { changes }: ApplyView,
): Promise<{ warnings: string[]; problems: string[] }> {
  const removed = changes
    .filter(({ action }) => action === "remove")
    .map(({ unit = 0, server }) => ({ id: unit, server }));
  const { units, problems, touched } = await followCluster(client, (status) => {
    const own = status.units.filter(({ tenant }) => names.has(tenant ?? ""));
    const ids = own.filter(({ serviceMb, heldBy }) => serviceMb > 0 && heldBy !== "stop").map(({ id }) => id);
    const homes = new Map([...removed, ...own].map(({ id, server }) => [id, server]));
    const services = settledRollouts(status, ids, ", and applying the old file goes back");
    const copies = settledDiscards(status, (unit, server) => homes.get(unit) === server);
    if (!services || !copies) return undefined;
    const known = new Set(status.tenants.map(({ name }) => name));
    const dropped = [...names].filter((name) => !known.has(name));
    const problems = [
      ...dropped.map((name) => `tenant ${name} was dropped meanwhile`),
      ...copies,
      ...services.problems,
    ];
    return { units: services.units, problems, touched: homes.keys() };
  });
  if (units.length > 0) printProgress(renderUnits(units));
  return { warnings: await history.relapses(units), problems: [...(await history.forcedKills(touched)), ...problems] };
}

async function apply(path: string, { json, wait, ...flags }: Flags): Promise<void> {
  const tenants = await readTenants(path);
  const client = connect();
  const history = await History.fromNow(client);
  const result = await applyMakingRoom(client, { tenants, ...flags });
  const moved = result.changes.flatMap(({ action, unit }) => (action === "move" && unit ? unit : []));
  const { warnings, problems } = await history.casualtiesOfMoves(result.applied ? moved : []);
  warnings.push(...result.warnings);
  if (!wait || !result.applied) return conclude({ json }, { ...result, warnings, problems }, renderChanges(result));
  warnings.forEach(printWarning);
  if (!json) print(renderChanges(result));
  const later = await waitForServices(client, history, new Set(Object.keys(tenants ?? {})), result);
  const all = { warnings: [...warnings, ...later.warnings], problems: [...new Set([...problems, ...later.problems])] };
  conclude({ json }, { ...result, ...all }, "", { ...all, warnings: later.warnings });
}

export function command(): Command {
  return newCommand(
    "apply",
    "Create or change the tenants that a file names, all or none.",
    "ballast apply tenants.yaml --dry-run",
  )
    .argument("<file>", "a tenants file, YAML or JSON; - is standard input")
    .option("--dry-run", "list what would be placed, restarted and removed, and change nothing")
    .option("--make-room", "move other units if only scattered room is in the way")
    .option("--trash-data", "allow removing units or services that hold data; it goes to the trash")
    .option("--overwrite", "undo sizes, counts and zones that were changed outside the file")
    .option("--wait", "return when the services are ready, and exit 1 if one is not, or was killed by force")
    .option(...JSON_OPTION)
    .action(apply);
}
