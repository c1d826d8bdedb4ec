// OceanBase's statements on servers and zones. Stopping one moves no unit, there as here.
import { Refused } from "../../../model/refused.js";
import { counted } from "../../../model/text.js";
import { undrain } from "../commands/servers.js";
import { leftoversOn } from "../copies/look-up.js";
import { cancelMigration, migrate } from "../moves/manual.js";
import { serverAt, tenantOf, unitNumbered, zoneNamed } from "../state/look-up.js";
import type { InertOptions, ServerRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { OceanBaseRefused } from "./refused.js";

export function serverIn(state: RootState, address: string, zone: string | undefined): ServerRecord {
  const server = serverAt(state, address);
  if (zone === undefined || zone === server.node.zone) return server;
  throw new OceanBaseRefused("server_in_other_zone", `${address} is in zone ${server.node.zone}, not in ${zone}`);
}

/** An agent joins by itself, so all that is left to do is to let a deleted server in again. */
export function admitServer(state: RootState, address: string, zone: string | undefined): void {
  if (state.servers.find(address))
    throw new OceanBaseRefused("server_exists", `${address} is in the cluster already; an agent joins by itself`);
  if (zone !== undefined && !zoneNamed(state, zone).active)
    throw new Refused("zone_inactive", `zone ${zone} is not active`);
  if (!state.removedServers.find(address)) {
    const command = `ballast agent --address ${address}${zone ? ` --zone ${zone}` : ""}`;
    throw new Refused(
      "unknown_server",
      `no agent runs at ${address}; \`${command}\` starts one, which joins by itself`,
    );
  }
  undrain(state, [address]);
}

export function requireNotDeleting({ address, removing }: ServerRecord): void {
  if (removing) throw new OceanBaseRefused("server_deleting", `${address} is being deleted already`);
}

export function cancelDeletion(state: RootState, { address, removing }: ServerRecord): void {
  if (!removing) throw new OceanBaseRefused("server_not_deleting", `${address} is not being deleted`);
  undrain(state, [address]);
  for (const move of state.activeMigrationsOnServer.get(address))
    if (move.from === address && move.cause === "drain") cancelMigration(state, move.unitId);
}

export function requireNothingStoppedOutside(state: RootState, zone: string): void {
  const stopped = state.servers
    .all()
    .find(({ node, options }) => node.zone !== zone && (options.STOP_TIME || !state.zones.get(node.zone).active));
  if (!stopped) return;
  const message = `cannot stop in more than one zone: ${stopped.address} is stopped in zone ${stopped.node.zone}`;
  throw new OceanBaseRefused("stopped_in_other_zone", message);
}

export function setServerStopped(state: RootState, { address, options }: ServerRecord, stopped: boolean): void {
  const { STOP_TIME = String(state.now), ...rest } = options;
  state.servers.update(address, { options: stopped ? { ...rest, STOP_TIME } : rest, modifiedAt: state.now });
  const message = `marked ${address} as ${stopped ? "stopped" : "started"}`;
  state.record({ kind: stopped ? "stop_server" : "start_server", message, server: address });
}

export function addZone(state: RootState, name: string, options: InertOptions): void {
  if (state.zones.find(name)) throw new Refused("zone_exists", `zone ${name} exists already`);
  state.zones.put({ ...state.dated, name, active: false, options });
  state.record({ kind: "add_zone", message: `added zone ${name}, which is inactive until START ZONE` });
}

export function alterZone(state: RootState, name: string, options: InertOptions, active?: boolean): void {
  const zone = zoneNamed(state, name);
  state.zones.update(name, {
    options: { ...zone.options, ...options },
    active: active ?? zone.active,
    modifiedAt: state.now,
  });
  const [kind, done] =
    active === undefined ? ["alter", "altered"] : active ? ["start", "started"] : ["stop", "stopped"];
  state.record({ kind: `${kind}_zone`, message: `${done} zone ${name}` });
}

export function deleteZone(state: RootState, name: string): void {
  const { active } = zoneNamed(state, name);
  const servers = state.serversInZone.get(name);
  const live = servers.filter((server) => server.liveness === "alive").length;
  if (servers.length > 0)
    throw new OceanBaseRefused(
      "zone_not_empty",
      `zone ${name} has ${counted(live, "live server")} and ${servers.length - live} dead`,
    );
  if (active) throw new OceanBaseRefused("zone_status", `zone ${name} is active; STOP ZONE first`);
  state.zones.delete(name);
  state.record({ kind: "delete_zone", message: `deleted zone ${name}` });
}

/** MIGRATE UNIT, in OceanBase's order of checks. Naming the source of a running move cancels that move. */
export function migrateUnit(state: RootState, unitId: number, to: string): void {
  const unit = unitNumbered(state, unitId);
  const running = state.activeMigrationOfUnit.first(unitId);
  if (running?.from === to) return void cancelMigration(state, unitId);
  if (!state.servers.find(to))
    throw new OceanBaseRefused("unknown_destination", `there is no server ${to}; see DBA_OB_SERVERS`);
  const tenant = tenantOf(state, unit)?.name;
  if (!running && leftoversOn(state, to).some((copy) => copy.tenant === tenant))
    throw new OceanBaseRefused(
      "old_copy_on_server",
      `${to} still holds an old unit of tenant ${tenant}; try again shortly`,
    );
  migrate(state, unitId, to);
}
