import { capitalize, groupBy, sumBy, unique } from "remeda";
import { type Change, type Finding, worstFirst } from "../../../warden/conf/finding.js";
import { familyOf, KEY } from "../yarn/keys.js";
import type { DumpedProcess } from "./dump.js";
import { type Role, titleOf } from "./roles.js";
import {
  type Advice,
  type Need,
  type Remedy,
  type Scene,
  type Settings,
  sentences,
  together,
  VAGUENESS,
} from "./rule.js";
import type { IncidentGroup } from "./scan.js";

interface Fix extends Pick<Finding, "fix" | "changes"> {
  readonly needs?: readonly Need[];
  /** What the log does not show, and could make the fix fail or the verdict wrong. Each is a clause. */
  readonly unknown?: readonly string[];
}

export interface LogFinding extends Finding, Fix {
  /** How many containers or jobs, or how many messages where they name none. */
  readonly count: number;
  readonly container?: string;
  readonly grantedMb?: number;
  readonly process?: DumpedProcess;
  /** What ran, where the log tells and the fix depends on it. */
  readonly role?: Role;
  /** Where it does not tell: the fix for each thing that it may have been. */
  readonly alternatives?: readonly (Fix & { readonly role: Role })[];
}

const FLINK_KEY = /^(taskmanager|jobmanager|yarn\.(containers|appmaster))\./;

function changesOf(settings: Settings): Change[] {
  return settings.map(([key, value]) => ({
    file: FLINK_KEY.test(key) ? "flink-conf.yaml" : familyOf(key).home,
    key,
    value: value?.toString(),
  }));
}

function changesText(changes: readonly Change[]): string[] {
  return Object.entries(groupBy(changes, ({ file }) => file)).map(([file, all]) => {
    const set = all.flatMap(({ key, value }) => (value === undefined ? [] : `${key}=${value}`)).join(" and ");
    const removed = all.flatMap(({ key, value }) => (value === undefined ? key : [])).join(" and ");
    if (set === "") return `Remove ${removed} from ${file}.`;
    return `Set ${set} in ${file}${removed && `, and remove any ${removed}`}.`;
  });
}

/** A larger container is a fix only if YARN grants it. */
function roomFor(askMb: number | undefined, { maximumMb }: Scene): Remedy {
  if (askMb === undefined || askMb <= (maximumMb ?? 0)) return {};
  const [maximum, node] = [KEY.maximum, KEY.node].map((key) => ({ key, atLeast: askMb })) as [Need, Need];
  if (maximumMb === undefined) return { needs: [maximum, node] };
  return { settings: [[KEY.maximum, askMb]], words: `YARN now grants at most ${maximumMb} MB.`, needs: [node] };
}

function boundText({ atLeast, atMost }: Need): string {
  return atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`;
}

function fixOf(scene: Scene, ...remedies: Remedy[]): Fix {
  const { settings, words, needs, ...all } = together([
    ...remedies,
    ...remedies.map(({ askMb }) => roomFor(askMb, scene)),
  ]);
  const changes = changesOf(settings);

  const unknown = [
    ...Object.values(groupBy(needs, boundText)).map(
      (same) =>
        `whether ${same.map(({ key }) => key).join(" and ")} ${same.length > 1 ? "are" : "is"} ${boundText(same[0])}`,
    ),
    ...all.unknown,
  ];
  return {
    fix: sentences(...changesText(changes), words),
    changes: changes.length > 0 ? changes : undefined,
    needs: needs.length > 0 ? needs : undefined,
    unknown: unknown.length > 0 ? unknown : undefined,
  };
}

/** No key is guessed: one that belongs to another container would change nothing, or do harm. */
function fixByRole(advice: Advice, scene: Scene): Fix & Pick<LogFinding, "role" | "alternatives"> {
  const remedies = scene.roles.flatMap((role) => {
    const remedy = advice.byRole?.(role);
    return remedy ? [{ role, remedy }] : [];
  });
  const alternatives = remedies.map(({ role, remedy }) => ({ role, ...fixOf(scene, advice, remedy) }));
  const [first] = alternatives;
  if (first === undefined) return fixOf(scene, advice);
  if (alternatives.every(({ fix }) => fix === first.fix))
    return { ...first, role: alternatives.length === 1 ? first.role : undefined };
  const shared = fixOf(scene, advice);
  const lines = remedies.map(({ role, remedy }) => `${capitalize(titleOf([role]))}: ${fixOf(scene, remedy).fix}`);
  const open = (first.unknown ?? []).filter((clause) => alternatives.every(({ unknown }) => unknown?.includes(clause)));
  return {
    ...shared,
    fix: [sentences(shared.fix, "The keys depend on what ran there."), ...lines].join("\n"),
    unknown: unique(["what ran there", ...open]),
    alternatives,
  };
}

/** A wait that ended cost time and no more. */
function adviceOf({ incident, scene }: IncidentGroup): Advice | undefined {
  const advice = incident.rule.advise(incident.facts, scene);
  return advice && incident.over
    ? { ...advice, severity: "note", message: `${advice.message} The job went on later.` }
    : advice;
}

function vaguenessOf({ vague }: Advice): number {
  return vague ? VAGUENESS[vague] : 0;
}

export function explainIncidents(groups: readonly IncidentGroup[], file: string): LogFinding[] {
  const advised = groups.flatMap((group) => {
    const advice = adviceOf(group);
    return advice ? [{ ...group, advice, fix: fixByRole(advice, group.scene) }] : [];
  });
  const errors = advised.map(({ advice }) => advice).filter(({ severity = "error" }) => severity === "error");
  const least = Math.min(...errors.map(vaguenessOf));
  const shown = advised.filter(({ advice }) => advice.vague === "note" || vaguenessOf(advice) <= least);
  const alike = groupBy(shown, ({ advice, fix }) => `${advice.message}\n${fix.fix}`);
  const findings = Object.values(alike).map((same): LogFinding => {
    const [{ incident, advice, fix }] = same;
    const count = sumBy(same, (group) => group.count);
    const severity = vaguenessOf(advice) > least ? "note" : (advice.severity ?? "error");
    return {
      code: advice.code,
      severity,
      message: sentences(
        advice.message,
        incident.container && `This was ${incident.container}.`,
        count > 1 && `The log has ${count} like it.`,
      ),
      ...fix,
      unknown: severity === "note" ? undefined : fix.unknown,
      grantedMb: advice.grantedMb,
      process: advice.process,
      at: { file, line: incident.line },
      count,
      container: incident.container,
    };
  });
  return worstFirst(findings);
}
