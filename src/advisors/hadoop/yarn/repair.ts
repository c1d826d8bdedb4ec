import { basename } from "node:path";
import { groupBy } from "remeda";
import type { Change, Finding } from "../../../warden/conf/finding.js";
import { jobOf, withChanges } from "./changes.js";
import type { Installation } from "./installation.js";
import { currentName } from "./keys.js";
import type { Problem } from "./problem.js";

const MAX_ROUNDS = 150;
const MAX_TRIES = 8;
const USUAL_SETTINGS = 3000;
const SETTINGS_LIKE_A_JOB = 100;
const MAX_TRIALS = 600;
const MAX_REMOVALS_NAMED = 4;

function idOf({ code, subject }: Problem): string {
  return `${code} ${subject}`;
}

/** A key has one final value in the files, and one in each command. A removal is of one definition. */
function slotOf(installation: Installation, change: Change): string {
  const { key, value, file, line } = change;
  return value === undefined ? `${key} ${file}:${line}` : `${currentName(key)} ${jobOf(installation, change)}`;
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

type Check = (installation: Installation) => Problem[];

interface Repair {
  /** Every change, at its last value. */
  readonly settled: ReadonlyMap<string, Change>;
  /** For each original problem, the slots of its own changes, those that cured it in passing, and what they led to. */
  readonly slots: ReadonlyMap<string, ReadonlySet<string>>;
}

function settle(installation: Installation, settled: Map<string, Change>, change: Change): void {
  const slot = (one: Change): string => slotOf(installation, one);
  const earlier = settled.get(slot({ ...change, value: "" }));
  // Removing what an earlier round has set takes that back.
  const undoes = earlier !== undefined && slot({ ...earlier, value: undefined }) === slot(change);
  if (undoes) settled.delete(slot(earlier));
  if (!undoes || change.line !== undefined) settled.set(slot(change), change);
}

/** A share of the limits on work, less for files so large that each check of them is slow. */
function effortFor({ settings, jobs }: Installation): number {
  const count = [...settings.values()].reduce((total, list) => total + list.length, 1);
  return Math.min(1, USUAL_SETTINGS / (count + SETTINGS_LIKE_A_JOB * jobs.size));
}

/** Makes the fixes one at a time, in order, until no problem is left. */
function repair(installation: Installation, original: readonly Problem[], problemsOf: Check): Repair {
  const owners = new Map(original.map((problem) => [idOf(problem), [idOf(problem)]]));
  const slots = new Map(original.map((problem) => [idOf(problem), new Set<string>()]));
  const settled = new Map<string, Change>();
  const tries = new Map<string, number>();
  let [current, open] = [installation, original];
  for (let roundsLeft = MAX_ROUNDS * effortFor(installation); roundsLeft > 0; roundsLeft--) {
    const next = open.find((problem) => problem.changes?.length && (tries.get(idOf(problem)) ?? 0) < MAX_TRIES);
    if (next?.changes === undefined) break;
    tries.set(idOf(next), (tries.get(idOf(next)) ?? 0) + 1);
    const before = new Set(open.map(idOf));
    const gains = new Set(open.filter(({ gain }) => gain).map(idOf));
    current = withChanges(current, next.changes);
    open = problemsOf(current);
    const after = new Set(open.map(idOf));
    const cured = [idOf(next), ...[...before].filter((id) => !after.has(id) && !gains.has(id))];
    const served = [...new Set(cured.flatMap((id) => owners.get(id) ?? []))];
    for (const id of after) if (!before.has(id)) owners.set(id, served);
    for (const change of next.changes) {
      settle(installation, settled, change);
      for (const owner of served) slots.get(owner)?.add(slotOf(installation, change));
    }
  }
  // A gain that the other fixes have put out of sight keeps its own fix, if that does no harm beside theirs.
  for (const problem of original.filter((one) => one.gain && slots.get(idOf(one))?.size === 0)) {
    const { changes = [] } = problem;
    const tried = withChanges(current, changes);
    const clashes = changes.some((change) => settled.has(slotOf(installation, change)));
    if (clashes || problemsOf(tried).length > open.length) continue;
    current = tried;
    for (const change of changes) {
      settle(installation, settled, change);
      slots.get(idOf(problem))?.add(slotOf(installation, change));
    }
  }
  return { settled, slots };
}

/**
 * Gives each problem a fix that works alone and together with all the others. One fix can cause or cure another
 * problem: a smaller container needs a smaller heap. So every fix is a part of one repair of the whole configuration.
 */
export function withFixes(installation: Installation, problemsOf: Check): Finding[] {
  const original = problemsOf(installation);
  const { settled, slots } = repair(installation, original, problemsOf);
  const errors = new Set(original.filter(({ severity }) => severity === "error").map(idOf));
  let trialsLeft = MAX_TRIALS * effortFor(installation);
  const worksAlone = (problem: Problem, changes: readonly Change[]): boolean => {
    trialsLeft--;
    const after = problemsOf(withChanges(installation, changes));
    return after.every(
      (other) => idOf(other) !== idOf(problem) && (other.severity !== "error" || errors.has(idOf(other))),
    );
  };
  const changesFor = (problem: Problem): readonly Change[] => {
    const own = [...(slots.get(idOf(problem)) ?? [])].flatMap((slot) => settled.get(slot) ?? []);
    if (own.length === 0) return problem.gain ? [] : (problem.changes ?? []);
    if (trialsLeft <= 0 || worksAlone(problem, own)) return own;
    // It leans on an earlier fix. Start from the whole repair, and drop what it does not need.
    let borrowed = [...settled.values()].filter((change) => !own.includes(change));
    if (!worksAlone(problem, [...own, ...borrowed])) return own;
    for (const change of borrowed) {
      const fewer = borrowed.filter((other) => other !== change);
      if (trialsLeft > 0 && worksAlone(problem, [...own, ...fewer])) borrowed = fewer;
    }
    return [...own, ...borrowed];
  };
  return original.map((problem) => {
    const { subject: _, lacks: __, gain, advice: own, ...finding } = problem;
    const changes = changesFor(problem);
    const advice =
      gain && changes.length === 0 ? "The other fixes change these figures: make them, then check again." : own;
    return { ...finding, fix: [...describe(changes), ...(advice ? [advice] : [])].join(" "), changes };
  });
}
