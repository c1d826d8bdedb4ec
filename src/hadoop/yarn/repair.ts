import { basename } from "node:path";
import { groupBy } from "remeda";
import type { Change, Finding } from "../finding.js";
import { type Installation, withChanges } from "./installation.js";
import { currentName } from "./keys.js";
import type { Problem } from "./problem.js";

const MAX_ROUNDS = 150;
const MAX_TRIES = 8;
const MAX_REMOVALS_NAMED = 4;

function idOf({ code, subject }: Problem): string {
  return `${code} ${subject}`;
}

/** A key has one final value. A removal is of one definition. */
function slotOf({ key, value, file, line }: Change): string {
  return value === undefined ? `${key} ${file}:${line}` : currentName(key);
}

function describe(changes: readonly Change[]): string[] {
  const sets = groupBy(
    changes.filter(({ value }) => value !== undefined),
    ({ file }) => basename(file),
  );
  const removals = groupBy(
    changes.filter(({ value }) => value === undefined),
    ({ file }) => basename(file),
  );
  const assignment = ({ key, value = "" }: Change): string => `${key}=${/\s/.test(value) ? `"${value}"` : value}`;
  const definitions = (list: readonly Change[]): string =>
    list.length > MAX_REMOVALS_NAMED
      ? `the definitions at lines ${list
          .slice(0, 100)
          .map(({ line }) => line ?? 0)
          .sort((a, b) => a - b)
          .join(", ")}${list.length > 100 ? " and on" : ""}`
      : list.map(({ key, line }) => (line === undefined ? key : `${key} (line ${line})`)).join(", ");
  return [
    ...Object.entries(removals).map(([file, list]) => `Remove ${definitions(list)} from ${file}.`),
    ...Object.entries(sets).map(([file, list]) => `Set ${list.map(assignment).join(" and ")} in ${file}.`),
  ];
}

/**
 * Gives each problem a fix that agrees with all the others. One fix can cause or cure another problem: a smaller
 * container needs a smaller heap. So the fixes are tried one at a time, in order, until none is left. A problem's fix is
 * then its own changes, those that cured it in passing and those that they made necessary, each at its last value.
 */
export function withFixes(
  installation: Installation,
  problemsOf: (installation: Installation) => Problem[],
): Finding[] {
  const original = problemsOf(installation);
  /** For each open problem, the original ones whose fix it belongs to. */
  const owners = new Map(original.map((problem) => [idOf(problem), new Set([idOf(problem)])]));
  const slots = new Map(original.map((problem) => [idOf(problem), new Set<string>()]));
  const settled = new Map<string, Change>();
  const tries = new Map<string, number>();
  let [current, open] = [installation, original];
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const next = open.find((problem) => problem.changes?.length && (tries.get(idOf(problem)) ?? 0) < MAX_TRIES);
    if (next?.changes === undefined) break;
    tries.set(idOf(next), (tries.get(idOf(next)) ?? 0) + 1);
    const before = new Set(open.map(idOf));
    current = withChanges(current, next.changes);
    open = problemsOf(current);
    const after = new Set(open.map(idOf));
    const served = [idOf(next), ...[...before].filter((id) => !after.has(id))].flatMap((id) => [
      ...(owners.get(id) ?? []),
    ]);
    for (const id of after) if (!before.has(id)) owners.set(id, new Set(served));
    for (const change of next.changes) {
      // Removing what an earlier round has set takes that back.
      if (
        change.value === undefined &&
        slotOf({ ...(settled.get(currentName(change.key)) ?? change), value: undefined }) === slotOf(change)
      ) {
        settled.delete(currentName(change.key));
      }
      settled.set(slotOf(change), change);
      for (const owner of served) slots.get(owner)?.add(slotOf(change));
    }
  }
  return original.map((problem) => {
    const { subject: _, advice, ...finding } = problem;
    const agreed = [...(slots.get(idOf(problem)) ?? [])].flatMap((slot) => settled.get(slot) ?? []);
    const changes = agreed.length > 0 ? agreed : (problem.changes ?? []);
    return { ...finding, fix: [...describe(changes), ...(advice ? [advice] : [])].join(" "), changes };
  });
}
