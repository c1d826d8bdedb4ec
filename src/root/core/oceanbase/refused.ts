import { type RefusalCode, Refused } from "../../../model/refused.js";

/** Conditions that OceanBase has an error number for, each with the nearest code of Ballast's own. */
const CODES = {
  unknown_destination: "unknown_server",
  old_copy_on_server: "tenant_on_server",
  server_exists: "not_allowed",
  server_in_other_zone: "other_zone",
  server_deleting: "not_allowed",
  server_not_deleting: "not_allowed",
  stopped_in_other_zone: "not_allowed",
  zone_repeated: "not_allowed",
  zone_not_empty: "in_use",
  zone_status: "not_allowed",
  no_pools: "not_allowed",
  primary_zone_outside: "not_allowed",
  zones_not_covered: "not_allowed",
  tenant_name_too_long: "not_allowed",
} as const satisfies Record<string, RefusalCode>;

export type Condition = keyof typeof CODES;

export class OceanBaseRefused extends Refused {
  constructor(
    readonly condition: Condition,
    message: string,
  ) {
    super(CODES[condition], message);
  }
}
