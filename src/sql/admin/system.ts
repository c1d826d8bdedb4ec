import { parseAddress } from "../../model/address.js";
import { InputError } from "../../model/errors.js";
import { checkSetting, PARAMETER_NAMES, PARAMETERS } from "../../model/parameters.js";
import { didYouMean } from "../../model/text.js";
import { setParameters } from "../../root/core/commands/parameters.js";
import { reviseSettings } from "../../root/core/commands/revisions.js";
import { cancelMigration } from "../../root/core/moves/manual.js";
import { INERT_PARAMETERS, setInertParameter } from "../../root/core/oceanbase/parameters.js";
import * as Servers from "../../root/core/oceanbase/servers.js";
import { tenantNamed, zoneNamed } from "../../root/core/state/look-up.js";
import type { RootState } from "../../root/core/state/state.js";
import { requestRulesOf } from "../../root/core/tasks/rules.js";
import { SqlError, unsupported } from "../errors.js";
import type { Warning } from "../results.js";
import type { ParameterSetting } from "../syntax/admin-tree.js";
import { checkedName, type Handlers, inert, warning } from "./context.js";

function setForTenants(state: RootState, typedName: string, value: string, target: string): Warning[] {
  const name = checkSetting(typedName, value);
  const isRebalance = name === "enable_rebalance";
  if (!isRebalance && !PARAMETERS[name].perTenant) throw unsupported(`TENANT on the cluster's parameter ${name}`);
  if (/^all_meta$/i.test(target)) return [warning("META tenants have no parameters in Ballast, so nothing was set")];
  for (const before of /^all(_user)?$/i.test(target) ? state.tenants.all() : [tenantNamed(state, target)]) {
    const { id, options, settings } = before;
    const tenant = isRebalance
      ? state.tenants.update(id, { options: { ...options, ENABLE_REBALANCE: value } })
      : reviseSettings(state, before, { ...settings, parameters: { ...settings.parameters, [name]: value } });
    requestRulesOf(state.parametersOf(tenant), tenant.name);
  }
  state.record({ kind: "set_parameter", message: `set ${name} to ${value} for tenant ${target}` });
  return isRebalance
    ? [warning("a user tenant's enable_rebalance only allows UNIT_NUM to change; the balancer follows sys")]
    : [];
}

/** Those of the whole cluster are gathered in `together`, since some must be checked against each other. */
function setOne(state: RootState, setting: ParameterSetting, together: Record<string, string>): Warning[] {
  const { value, target, scope = "BOTH" } = setting;
  const name = setting.name.toLowerCase();
  const known = [...PARAMETER_NAMES, ...INERT_PARAMETERS.keys()];
  if (!known.includes(name)) {
    const hint = didYouMean(name.slice(0, 80), known) || "; SHOW PARAMETERS lists them";
    throw new SqlError("unknownParameter", `Ballast has no parameter ${name}${hint}`);
  }
  const warnings =
    scope === "BOTH" ? [] : [warning(`SCOPE = ${scope} has no effect: ${name} is set at once, and kept`)];
  if (target?.kind === "SERVER") Servers.serverIn(state, parseAddress(target.name), undefined);
  if (target?.kind === "ZONE") zoneNamed(state, target.name);
  if (target && target.kind !== "TENANT")
    warnings.push(warning(`${target.kind} has no effect: ${name} is set for the whole cluster`));
  const inertParameter = INERT_PARAMETERS.get(name);
  if (inertParameter) {
    inertParameter.check(value);
    setInertParameter(state, name, value);
    return [...warnings, ...inert([name])];
  }
  if (target?.kind === "TENANT" && target.name.toLowerCase() !== "sys")
    return [...warnings, ...setForTenants(state, name, value, target.name)];
  together[name] = value;
  return warnings;
}

export const SYSTEM_HANDLERS: Handlers<"servers" | "zone" | "migrate" | "cancelMigration" | "setParameters"> = {
  migrate(state, { unit, destination }): Warning[] {
    Servers.migrateUnit(state, unit, parseAddress(destination));
    return [];
  },
  cancelMigration(state, { unit }): Warning[] {
    const wasCancelled = state.activeMigrationOfUnit.first(unit)?.abort;
    cancelMigration(state, unit);
    return wasCancelled
      ? [warning(`unit ${unit} is on its way back already; a second cancel does not resume the move`)]
      : [];
  },
  setParameters(state, { settings }): Warning[] {
    try {
      const together = {};
      const warnings = settings.flatMap((setting) => setOne(state, setting, together));
      return [...warnings, ...setParameters(state, together).map((text) => warning(text))];
    } catch (error) {
      throw error instanceof InputError ? new SqlError("badParameter", error.message) : error;
    }
  },
  /** For DELETE this only checks: the drain must be planned first. */
  servers(state, { action, addresses, zone }): Warning[] {
    const stops = action.endsWith("STOP") || action === "ISOLATE";
    for (const address of addresses.map(parseAddress)) {
      if (action === "ADD") {
        Servers.admitServer(state, address, zone);
        continue;
      }
      const server = Servers.serverIn(state, address, zone);
      if (action.endsWith("STOP")) Servers.requireNothingStoppedOutside(state, server.node.zone);
      if (action === "DELETE") Servers.requireNotDeleting(server);
      else if (action === "CANCEL DELETE") Servers.cancelDeletion(state, server);
      else Servers.setServerStopped(state, server, stops);
    }
    return stops
      ? [warning(`${action} SERVER only sets STOP_TIME; \`ballast maintain\` stops a server's services`)]
      : [];
  },
  zone(state, { action, name, options }): Warning[] {
    if (action.endsWith("STOP")) Servers.requireNothingStoppedOutside(state, zoneNamed(state, name).name);
    if (action === "ADD") Servers.addZone(state, checkedName(name), options);
    else if (action === "DELETE") Servers.deleteZone(state, name);
    else Servers.alterZone(state, name, options, action === "ALTER" ? undefined : action === "START");
    const stops = action.endsWith("STOP") || action === "ISOLATE";
    return stops
      ? [warning(`${action} ZONE only keeps new pools out of the zone; its services go on`)]
      : inert(Object.keys(options));
  },
};
