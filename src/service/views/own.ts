// What a tenant token is shown: its own part of each view, with nothing that names another tenant or its units.
import { createHash } from "node:crypto";
import type { RouteInput, RouteOutput } from "../../protocol/routes.js";
import type { MigrationView, StatusView } from "../../protocol/views.js";
import type { TenantRecord } from "../../root/state/records.js";
import type { RootState } from "../../root/state/state.js";
import type { RootService } from "../root-service.js";
import { statusView } from "./status.js";
import { gatewayRoutesView } from "./units.js";

/** The planner's reason for a move may speak of whose room it makes. */
export function ownMigrationView(view: MigrationView): MigrationView {
  return { ...view, reason: view.cause, plan: undefined };
}

export function ownStatusView(state: RootState, { name }: TenantRecord): StatusView {
  const { clusterId, at, tenants, units, migrations } = statusView(state);
  return {
    clusterId,
    at,
    alerts: [],
    zones: [],
    servers: [],
    tenants: tenants.filter((tenant) => tenant.name === name),
    units: units.filter(({ tenant }) => tenant === name),
    migrations: migrations.filter(({ tenant }) => tenant === name).map(ownMigrationView),
  };
}

export function awaitOwnGatewayRoutes(
  service: RootService,
  { version, waitMs }: RouteInput<"gatewayRoutes">,
  tenantId: number,
): Promise<RouteOutput<"gatewayRoutes">> {
  return service.readWhen(
    (state) => {
      const routes = gatewayRoutesView(state).filter(({ tenant }) => tenant === state.tenants.find(tenantId)?.name);
      return { version: createHash("sha256").update(JSON.stringify(routes)).digest("base64url"), routes };
    },
    (answer) => answer.version !== version,
    waitMs,
  );
}
