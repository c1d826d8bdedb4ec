// What a tenant token is shown: its own part of each view, with nothing that names another tenant or its units.

import { countBy } from "remeda";
import type { RouteInput, RouteOutput } from "../../protocol/api/routes.js";
import type { MigrationView, OperationView, StatusView } from "../../protocol/api/views.js";
import { homeOf } from "../core/copies/look-up.js";
import { unitsOfTenant } from "../core/state/look-up.js";
import type { TenantRecord } from "../core/state/records.js";
import type { RootState } from "../core/state/state.js";
import type { RootService } from "../root-service.js";
import { tenantAlerts, unitAlerts } from "./alerts.js";
import { routesOfTenant } from "./gateway-routes.js";
import { migrationView } from "./moves.js";
import { addUse, tenantView } from "./tenants.js";
import { freshUsage, unitView } from "./units.js";

/** The planner's reason for a move may speak of whose room it makes. */
export function ownMigrationView(view: MigrationView): MigrationView {
  return { ...view, reason: view.cause, plan: undefined };
}

export function ownOperationView(view: OperationView): OperationView {
  return { ...view, migrations: view.migrations.map(ownMigrationView) };
}

export function ownStatusView(state: RootState, tenant: TenantRecord, { limit }: RouteInput<"status">): StatusView {
  const [records, uses] = [unitsOfTenant(state, tenant.id), new Map()];
  for (const unit of records) addUse(state, uses, unit, freshUsage(state, homeOf(state, unit)));
  const units = records.map((unit) => unitView(state, unit));
  const own = tenantView(state, tenant, uses);
  const moves = state.migrationsByProgress.get("active").filter(({ tenantId }) => tenantId === tenant.id);
  return {
    clusterId: state.cluster.get("cluster").id,
    at: state.now,
    alerts: [
      ...units.flatMap((view) => unitAlerts(state, state.units.get(view.id), view)),
      ...tenantAlerts(state, own),
    ].map(({ message }) => message),
    zones: [],
    servers: [],
    tenants: [own],
    units: units.slice(0, limit),
    unitCounts: countBy(units, (unit) => unit.state),
    migrations: moves.map(({ id }) => ownMigrationView(migrationView(state, id))),
  };
}

export function awaitOwnGatewayRoutes(
  service: RootService,
  { version, waitMs }: RouteInput<"gatewayRoutes">,
  tenantId: number,
): Promise<RouteOutput<"gatewayRoutes">> {
  return service.readWhen(
    (state) => routesOfTenant(state, tenantId),
    (answer) => answer.version !== version,
    waitMs,
  );
}
