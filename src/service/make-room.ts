import type { Cluster } from "../model/cluster.js";
import { Refused } from "../model/refused.js";
import { addResources } from "../model/resources.js";
import { MAX_WAIT_MS } from "../protocol/paths.js";
import type { RouteInput } from "../protocol/routes.js";
import type { ApplyView } from "../protocol/views.js";
import { apply } from "../root/commands/apply.js";
import type { CommandOptions } from "../root/root.js";
import { snapshot } from "../root/state/ledger.js";
import { NoRoom, type RoomWanted } from "../root/units/placement.js";
import { type RoomPlan, startRoomPlan } from "../root/zones/operator-plans.js";
import { stopPlan } from "../root/zones/plans.js";
import type { RootService } from "./root-service.js";

type Attempt = RoomPlan | { readonly reason: string };

async function search(
  service: RootService,
  cluster: Cluster,
  wanted: Omit<RoomWanted, "tenant"> & { tenant?: string },
): Promise<Attempt> {
  const { zone, size, tenant, runsOn, units } = wanted;
  const plan = await service.planners.plan(cluster, { goal: "room", zone, size, tenant, runsOn, units });
  return plan.status === "done"
    ? { moves: plan.moves, servers: plan.servers ?? [], size }
    : { reason: plan.reason ?? "" };
}

/** A unit can grow where it is if others leave, or move to where it fits whole. The way with fewer moves wins. */
async function searchForGrowth(service: RootService, cluster: Cluster, wanted: RoomWanted): Promise<Attempt> {
  const growing = cluster.units.find((unit) => unit.id === wanted.growingUnit);
  const staying = {
    ...cluster,
    units: cluster.units.map((unit) => (unit === growing ? { ...unit, pinned: true } : unit)),
  };
  const inPlace = await search(service, staying, { ...wanted, tenant: undefined });
  if (!growing || growing.pinned || ("moves" in inPlace && inPlace.moves.length <= 1)) return inPlace;
  const elsewhere = await search(service, staying, {
    ...wanted,
    size: addResources(growing.size, wanted.size),
    runsOn: growing.runsOn,
  });
  if (!("moves" in elsewhere) || ("moves" in inPlace && inPlace.moves.length <= elsewhere.moves.length + 1))
    return inPlace;
  const [to = ""] = elsewhere.servers;
  const wave = (elsewhere.moves.at(-1)?.wave ?? 0) + 1;
  return {
    ...elsewhere,
    moves: [...elsewhere.moves, { unit: growing.id, from: growing.server, to, wave, reason: `it can grow on ${to}` }],
  };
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
  const cluster = await service.read((state) => snapshot(state, wanted.zone));
  const attempt = await (wanted.growingUnit === undefined ? search : searchForGrowth)(service, cluster, wanted);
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
  const options = { ...given, dryRun: input.dryRun };
  try {
    return await service.execute((state) => ({ applied: !input.dryRun, ...apply(state, input) }), options);
  } catch (error) {
    if (!(input.makeRoom && error instanceof NoRoom && error.wanted && error.refusal?.scattered)) throw error;
    return makeRoom(service, error, error.wanted, options);
  }
}
