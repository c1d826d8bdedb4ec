import { InputError } from "../../../model/errors.js";
import { didYouMean } from "../../../model/text.js";
import type { Change } from "../../../warden/conf/finding.js";
import type { SiteSetting } from "../site-file.js";
import { intendedKey, isMemoryKey } from "./defaults.js";
import type { Installation } from "./installation.js";
import { currentName, familyOf, KEY, SPARK_FILE } from "./keys.js";

/** The file name of a value given on the command line. */
export const TRIED = "--set";

export function removal({ file, line, key }: SiteSetting): Change {
  return { file, line, key };
}

/** The name of the job whose command a change edits. */
export function jobOf({ jobs }: Installation, { file, line = 0, key }: Change): string | undefined {
  if (familyOf(currentName(key)).home !== SPARK_FILE) return undefined;
  return [...jobs].find(([, job]) => job.file === file && job.line <= line && line <= job.lastLine)?.[0];
}

function withoutDefinitions(settings: Map<string, readonly SiteSetting[]>, deletions: readonly Change[]): void {
  const idOf = ({ file, line, key }: Change): string => `${file}\n${line}\n${key}`;
  const counts = new Map<string, number>();
  for (const id of deletions.map(idOf)) counts.set(id, (counts.get(id) ?? 0) + 1);
  // Counted, because a file on one line can hold the definition that goes and the one that stays.
  const stays = (setting: SiteSetting): boolean => {
    const left = counts.get(idOf(setting)) ?? 0;
    if (left > 0) counts.set(idOf(setting), left - 1);
    return left === 0;
  };
  for (const [name, list] of settings) settings.set(name, list.filter(stays));
}

/** The installation as it would be after these edits to its files. */
export function withChanges(installation: Installation, changes: readonly Change[]): Installation {
  const settings = new Map(installation.settings);
  const deletions = changes.filter(({ value }) => value === undefined);
  if (deletions.length > 0) withoutDefinitions(settings, deletions);
  for (const change of changes) {
    const { key, value, file, line } = change;
    if (value === undefined) continue;
    const { home, files } = familyOf(currentName(key));
    const isTarget = (setting: SiteSetting): boolean =>
      setting.key === key && setting.line === line && (line === undefined || setting.file === file);
    // Several jobs can share a variable or a properties file.
    const sharing = [...installation.jobs.keys()].filter((name) => settings.get(name)?.some(isTarget));
    const job = jobOf(installation, change);
    const name = job ?? files.findLast((name) => settings.get(name)?.some(isTarget)) ?? home;
    const overlay = job !== undefined || file === TRIED || installation.homes.get(name)?.overlay;
    for (const target of sharing.length > 0 ? sharing : [name]) {
      const list = settings.get(target) ?? [];
      const index = list.findLastIndex(isTarget);
      const added = { key, value, file, overlay, line: job === undefined ? undefined : line };
      settings.set(target, index < 0 ? [...list, added] : list.with(index, { ...list[index], key, value, file }));
    }
  }
  return { ...installation, settings };
}

/** The installation with `--set` applied. Each value replaces every definition of its key, and an empty one leaves none. */
export function withTrials(
  installation: Installation,
  trials: readonly (readonly [key: string, value: string])[],
): Installation {
  const settings = [...installation.settings.values()].flat();
  for (const [key] of trials) {
    const isUsed = (setting: SiteSetting): boolean =>
      currentName(setting.key) === currentName(key) || setting.value.includes(`\${${key}}`);
    if (isMemoryKey(key) || settings.some(isUsed)) continue;
    const meant = intendedKey(key);
    const hint = meant ? `; did you mean ${meant}?` : didYouMean(key, Object.values(KEY));
    throw new InputError(`${TRIED}: ${key} is neither a memory setting nor a key of these files${hint}`);
  }
  const values = new Map(trials.map(([key, value]) => [currentName(key), value]));
  const replaced = [...installation.settings].flatMap(([name, list]) =>
    list.filter(({ key }) => values.has(currentName(key)) && !familyOf(currentName(key)).tolerated.includes(name)),
  );
  const given = [...values].flatMap(([key, value]) => (value === "" ? [] : { file: TRIED, key, value }));
  const seesCluster = installation.seesCluster || values.has(KEY.node) || values.has(KEY.maximum);
  return withChanges({ ...installation, seesCluster }, [...replaced.map(removal), ...given]);
}
