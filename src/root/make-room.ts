import { Refused } from "../model/refused.js";
import { type Search, searchWith } from "../planner/questions/room/answer.js";
import { wayToGrow } from "../planner/questions/room/way-to-grow.js";
import { MAX_WAIT_MS } from "../protocol/api/paths.js";
import type { RouteInput } from "../protocol/api/routes.js";
import type { ApplyView } from "../protocol/api/views.js";
import { apply } from "./core/commands/apply.js";
import type { CommandOptions } from "./core/root.js";
import { snapshot } from "./core/state/ledger.js";
import { NoRoom, type RoomWanted } from "./core/units/placement.js";
import { type RoomPlan, startRoomPlan } from "./core/zones/operator-plans.js";
import { stopPlan } from "./core/zones/plans.js";
import type { RootService } from "./root-service.js";

async function searchForRoom(service: RootService, wanted: RoomWanted): Promise<RoomPlan | { reason: string }> {
  const { zone, size, tenant, runsOn, units, growingUnit } = wanted;
  const cluster = await service.read((state) => snapshot(state, zone));
  const search: Search = (each, request, maxMoves) => service.planners.plan(each, request, { maxMoves });
  const growing = cluster.units.find((unit) => unit.id === growingUnit);
  if (growing) return searchWith(search, wayToGrow({ ...cluster, name: zone }, growing, size));
  const {
    status,
    moves,
    servers = [],
    reason = "",
  } = await search(cluster, { goal: "room", zone, size, tenant, runsOn, units });
  return status === "done" ? { moves, servers, size } : { reason };
}

/** A tenant's request comes before the balancer's plan. */
async function displaceBalancer(service: RootService, zone: string): Promise<void> {
  await service.execute((state) => {
    const running = state.runningPlanOfZone.first(zone);
    if (running?.cause === "balance") stopPlan(state, running, "making room for a tenant comes first");
  });
  await service.readWhen(
    (state) => state.runningPlanOfZone.count(zone),
    (running) => running === 0,
    MAX_WAIT_MS,
  );
}

async function makeRoom(
  service: RootService,
  refused: NoRoom,
  wanted: RoomWanted,
  options: CommandOptions,
): Promise<ApplyView> {
  if (!options.dryRun) await displaceBalancer(service, wanted.zone);
  const attempt = await searchForRoom(service, wanted);
  return service.execute((state) => {
    if ("reason" in attempt) {
      const refusal = refused.refusal && { ...refused.refusal, scattered: false };
      throw new Refused(
        refused.code,
        `${refused.message}, and no moves were found that make room: ${attempt.reason}`,
        refusal,
      );
    }
    const changes = attempt.moves.map(({ unit, from, to }) => {
      return {
        tenant: wanted.tenant,
        action: "move" as const,
        unit,
        server: to,
        message: `move unit ${unit} from ${from} to ${to}, to make room`,
      };
    });
    return {
      applied: false,
      changes,
      warnings: [],
      roomPlan: options.dryRun ? undefined : startRoomPlan(state, wanted, attempt),
    };
  }, options);
}

/** Applies a tenants file or, if asked and only scattered room is in the way, starts the moves that make room for it. */
export async function applyOrMakeRoom(
  service: RootService,
  input: RouteInput<"apply">,
  given: CommandOptions,
): Promise<ApplyView> {
  const options = { dryRun: input.dryRun, ...given };
  try {
    return await service.execute((state) => ({ applied: !input.dryRun, ...apply(state, input) }), options);
  } catch (error) {
    if (!(input.makeRoom && error instanceof NoRoom && error.wanted && error.refusal?.scattered)) throw error;
    return makeRoom(service, error, error.wanted, options);
  }
}
