import { didYouMean } from "../../model/text.js";
import { SqlError } from "../errors.js";
import { DBA_OB_ROOTSERVICE_EVENT_HISTORY, DBA_OB_UNIT_JOBS } from "./history.js";
import { BALLAST_OPERATIONS } from "./operations.js";
import { GV$OB_PARAMETERS } from "./parameters.js";
import { DBA_OB_SERVERS, DBA_OB_ZONES, LIVE_SERVER_VIEWS } from "./servers.js";
import { DBA_OB_RESOURCE_POOLS, DBA_OB_TENANTS, DBA_OB_UNIT_CONFIGS } from "./tenants.js";
import { DBA_OB_UNITS, LIVE_UNIT_VIEWS } from "./units.js";
import type { View } from "./view.js";

export const SCHEMA = "oceanbase";

export const VIEWS: readonly View[] = [
  BALLAST_OPERATIONS,
  DBA_OB_RESOURCE_POOLS,
  DBA_OB_ROOTSERVICE_EVENT_HISTORY,
  DBA_OB_SERVERS,
  DBA_OB_TENANTS,
  DBA_OB_UNITS,
  DBA_OB_UNIT_CONFIGS,
  DBA_OB_UNIT_JOBS,
  DBA_OB_ZONES,
  GV$OB_PARAMETERS,
  ...LIVE_SERVER_VIEWS,
  ...LIVE_UNIT_VIEWS,
];

export function viewFor({ schema = SCHEMA, name }: { schema?: string | undefined; name: string }): View {
  const view = VIEWS.find((known) => known.name === name.toUpperCase());
  if (view && schema.toLowerCase() === SCHEMA) return view;
  const names = VIEWS.map((known) => known.name);
  const hint = (!view && didYouMean(name.slice(0, 64), names)) || "; SHOW TABLES lists the views";
  throw new SqlError("unknownTable", `table '${schema}.${name}' doesn't exist${hint}`);
}

export function checkSchema(name: string): void {
  if (name.toLowerCase() !== SCHEMA)
    throw new SqlError("unknownDatabase", `unknown database '${name}'; the only one is ${SCHEMA}`);
}
