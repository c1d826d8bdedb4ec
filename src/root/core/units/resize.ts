import { formatSize } from "../../../model/quantities.js";
import { Refused } from "../../../model/refused.js";
import { addResources, formatResources, growthFrom, NO_RESOURCES, type Resources } from "../../../model/resources.js";
import { shortages } from "../../../planner/rules/fit.js";
import { refusalFor } from "../../../planner/rules/place.js";
import { homeOf } from "../copies/look-up.js";
import { bookAt, booksIn, sizeOf } from "../state/ledger.js";
import { isAlive, tenantOf, unitLabel } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { grantedMbIn } from "../tasks/room.js";
import { NoRoom } from "./placement.js";

/** Refuses a size that the unit's service and running tasks would not fit in. */
export function requireRoomInside(state: RootState, unit: UnitRecord, memoryMb: number): void {
  const service = tenantOf(state, unit)?.settings.service;
  const tasksMb = grantedMbIn(state, unit);
  const serviceMb = service ? (service.memoryMb ?? memoryMb) : 0;
  const measuredMb = state.presenceOf(homeOf(state, unit)).usage?.units[unit.id]?.memory?.usedMb ?? 0;
  const label = unitLabel(state, unit);
  if (serviceMb + tasksMb > memoryMb) {
    const inUse = `${formatSize(serviceMb)} for its service and ${formatSize(tasksMb)} for running tasks`;
    throw new Refused("in_use", `${label} needs ${inUse}, which is more than ${formatSize(memoryMb)}`);
  }
  if (service && serviceMb < (unit.deployment?.memoryMb ?? 0) && measuredMb > serviceMb) {
    const inUse = formatSize(Math.ceil(measuredMb));
    throw new Refused(
      "in_use",
      `the service in ${label} uses ${inUse} now, which is more than ${formatSize(serviceMb)}`,
    );
  }
}

/** Refuses unless all of these units can take the new size where they are. Call it before the size changes. */
export function requireResizable(state: RootState, units: readonly UnitRecord[], size: Resources): void {
  const grownOn = new Map<string, Resources>();
  for (const unit of units) {
    const label = unitLabel(state, unit);
    if (state.activeMigrationOfUnit.count(unit.id) > 0) {
      throw new Refused("already_migrating", `${label} is migrating; resize it when the move has ended`);
    }
    requireRoomInside(state, unit, size.memoryMb);
    const growth = growthFrom(sizeOf(state, unit), size);
    if (Object.values(growth).some((amount) => amount > 0) && !isAlive(state, homeOf(state, unit))) {
      throw new Refused(
        "server_unreachable",
        `${label} cannot grow while its server, ${homeOf(state, unit)}, is silent`,
      );
    }
    const total = addResources(grownOn.get(homeOf(state, unit)) ?? NO_RESOURCES, growth);
    grownOn.set(homeOf(state, unit), total);
    const failed = shortages(bookAt(state, homeOf(state, unit)), total);
    if (failed.length === 0) continue;
    const runsOn = [homeOf(state, unit)];
    const { server, used } = bookAt(state, homeOf(state, unit));
    const { milliCpu, memoryMb } = addResources(addResources(server.capacity, used, -1), sizeOf(state, unit));
    const largest = { server: homeOf(state, unit), milliCpu, memoryMb };
    const { scattered } = refusalFor(unit.zone, booksIn(state, unit.zone), { size: total, runsOn });
    const refusal = {
      zone: unit.zone,
      size,
      servers: [{ server: homeOf(state, unit), failed }],
      largest: [largest],
      scattered,
    };
    const tenant = tenantOf(state, unit)?.name;
    const wanted = { zone: unit.zone, size: total, units: 1, runsOn, growingUnit: unit.id };
    const message = `${label} cannot grow to ${formatResources(size)} on ${homeOf(state, unit)}`;
    throw new NoRoom("no_room_on_server", message, refusal, tenant === undefined ? undefined : { ...wanted, tenant });
  }
}
