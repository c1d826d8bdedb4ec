import { isDeepEqual } from "remeda";
import { Refused } from "../../../model/refused.js";
import type { RootState } from "../state/state.js";
import type { OperationRecord, Subject } from "./record.js";

/**
 * A command that has work to wait for calls this. One that repeats a running operation joins it, so that no caller can
 * pile them up. `target` is what the command named, like `acme` or `unit 1001`.
 */
export function beginOperation(
  state: RootState,
  kind: OperationRecord["kind"],
  target: string,
  about: Partial<Subject>,
  tenantId?: number,
): number {
  const subject = { units: [], servers: [], tenants: [], plans: [], ...about };
  const isSame = (other: OperationRecord): boolean => kind !== "apply" && isDeepEqual(other.subject, subject);
  const { id } =
    state.runningOperations.get(`${kind} ${target}`).find(isSame) ??
    state.operations.put({
      id: state.nextId("operation"),
      kind,
      target,
      state: "running",
      by: state.actor,
      tenantId,
      startedAt: state.now,
      afterEvent: state.counters.find("event")?.last ?? 0,
      subject,
      step: 0,
      problems: [],
      warnings: [],
    });
  state.operationsToReview.add(id);
  state.begun = id;
  return id;
}

export function operationNumbered(state: RootState, id: number): OperationRecord {
  const operation = state.operations.find(id);
  if (operation) return operation;
  throw new Refused("unknown_operation", `there is no operation ${id}; \`ballast operations\` lists them`);
}

/** A short name for many. */
export function targetOf(names: readonly string[]): string {
  return names.length > 3 ? `${names.slice(0, 2).join(", ")} and ${names.length - 2} more` : names.join(", ");
}
