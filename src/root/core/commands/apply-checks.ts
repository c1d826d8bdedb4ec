// What an apply refuses, or warns of, once a tenant's units are as its file says.

import { heapWarning } from "../../../memory/heap.js";
import { InputError } from "../../../model/errors.js";
import { formatSize } from "../../../model/quantities.js";
import { Refused } from "../../../model/refused.js";
import { previewServiceEnv } from "../../../model/tenant.js";
import { didYouMean } from "../../../model/text.js";
import { mayRunOn } from "../../../planner/rules/fit.js";
import { silenceWarnings } from "../agents/silence.js";
import { homeOf } from "../copies/look-up.js";
import { configSizeOf, partnersOf, unitLabel, unitsOfTenant } from "../state/look-up.js";
import type { TenantRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { patched } from "../state/table.js";
import { taskRoomMb } from "../tasks/room.js";
import { requestRulesOf, smallestGrantMb } from "../tasks/rules.js";
import { requireRoomInside } from "../units/resize.js";
import { lacksLiveKeys, wantedDeployment } from "../units/rollout.js";
import { argumentWarnings, missingFileWarning } from "./argument-warnings.js";

export function checkUnits(state: RootState, tenant: TenantRecord, warn: (message: string) => void): void {
  const spec = tenant.settings.service;
  for (const warning of spec ? argumentWarnings(spec) : []) warn(`${tenant.name}: ${warning}`);
  const units = unitsOfTenant(state, tenant.id);
  const hasRun = units.some((unit) => unit.readyRevision !== undefined);
  const missingFile = spec && !hasRun && missingFileWarning(spec);
  if (missingFile) warn(`${tenant.name}: ${missingFile}`);
  const env = spec ? previewServiceEnv(spec) : {};
  const smallestMb = smallestGrantMb(requestRulesOf(state.parametersOf(tenant)));
  const uninformed = units.filter((unit) => lacksLiveKeys(state, tenant, unit));
  const homes = uninformed.map((unit) => homeOf(state, unit));
  silenceWarnings(state, homes).forEach(warn);
  for (const unit of units) {
    requireRoomInside(state, unit, configSizeOf(state, unit).memoryMb);
    const server = state.activeMigrationOfUnit.first(unit.id)?.to ?? homeOf(state, unit);
    if (!mayRunOn({ address: server, labels: state.servers.get(server).node.labels }, tenant.settings.servers)) {
      const where = `${unitLabel(state, unit)} is on ${server}, which is not among its servers`;
      throw new Refused("not_allowed", `${where}; migrate it first, or list that server too`);
    }
    const deployment = wantedDeployment(state, tenant, unit);
    const roomMb = taskRoomMb(state, patched(unit, { deployment, outgoingMb: undefined }));
    if (roomMb > 0 && roomMb < smallestMb) {
      const room = `${formatSize(roomMb)} for tasks, under the smallest grant of ${formatSize(smallestMb)}`;
      warn(
        `${tenant.name}: a unit has ${room}, so no task can run; lower task_minimum_memory and task_increment_memory`,
      );
    }
    const heap = deployment && spec && heapWarning(spec.command, env, deployment.memoryMb, deployment.heapMb);
    if (heap) warn(`${tenant.name}: ${heap}`);
  }
}

export function requireApart(
  state: RootState,
  { id, name, settings }: TenantRecord,
  namedBefore: readonly string[] = [],
): void {
  for (const other of settings.apartFrom ?? []) {
    if (other === name)
      throw new InputError(`tenants.${name}.apartFrom: its own units are always apart; name another tenant`);
    if (state.tenantsNamed.count(other) === 0 && !namedBefore.includes(other))
      throw new InputError(
        `tenants.${name}.apartFrom: there is no tenant ${other}${didYouMean(other, state.tenantsNamed.groups())}`,
      );
  }
  const serversOf = (unit: UnitRecord): string[] =>
    [homeOf(state, unit), state.activeMigrationOfUnit.first(unit.id)?.to ?? []].flat();
  const partners = partnersOf(state, name).flatMap((other) =>
    unitsOfTenant(state, state.tenantsNamed.first(other)?.id ?? 0),
  );
  const taken = new Map(partners.flatMap((unit) => serversOf(unit).map((server) => [server, unit])));
  for (const unit of taken.size > 0 ? unitsOfTenant(state, id) : [])
    for (const [server, other] of serversOf(unit).map((address) => [address, taken.get(address)] as const))
      if (other)
        throw new Refused(
          "not_allowed",
          `${unitLabel(state, unit)} shares ${server} with ${unitLabel(state, other)}; migrate one of them first`,
        );
}
