import { parseDurationMs, parseSwitch, parseWholeNumber } from "../../../model/quantities.js";
import type { RootState } from "../state/state.js";

interface InertParameter {
  readonly initial: string;
  check(text: string): unknown;
}

function whole(initial: number, min: number, max: number): InertParameter {
  return { initial: String(initial), check: (text) => parseWholeNumber(text, min, max) };
}

/** OceanBase's balancing parameters that mean nothing here. They are stored and shown. */
export const INERT_PARAMETERS: ReadonlyMap<string, InertParameter> = new Map([
  ["server_balance_critical_disk_waterlevel", whole(80, 0, 100)],
  ["server_balance_disk_tolerance_percent", whole(1, 1, 100)],
  ["data_disk_usage_limit_percentage", whole(90, 50, 100)],
  ["resource_soft_limit", whole(50, 1, 10_000)],
  ["__min_full_resource_pool_memory", whole(5 * 2 ** 30, 2 ** 28, Number.MAX_SAFE_INTEGER)],
  ["unit_balance_resource_weight", { initial: "", check: String }],
  ["enable_sys_unit_standalone", { initial: "False", check: parseSwitch }],
  ["migration_disable_time", { initial: "3600s", check: parseDurationMs }],
  ["unit_gc_wait_time", { initial: "1m", check: parseDurationMs }],
]);

export function setInertParameter(state: RootState, name: string, text: string): void {
  state.cluster.update("cluster", { options: { ...state.cluster.get("cluster").options, [name]: text } });
  state.record({ kind: "set_parameter", message: `set ${name} to ${text}, which has no effect` });
}
