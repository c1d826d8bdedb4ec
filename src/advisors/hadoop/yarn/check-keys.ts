import { groupBy } from "remeda";
import { counted, nearestWord } from "../../../model/text.js";
import { placeOf, shortPlaceText, templateTagIn } from "../../../warden/conf/finding.js";
import type { SiteSetting } from "../site-file.js";
import { removal } from "./changes.js";
import type { Cluster } from "./cluster.js";
import { type Configuration, shown } from "./configuration.js";
import { defaultOf, intendedKey, isMemoryKey, QUEUE_KEY } from "./defaults.js";
import { currentName, familyOf, KEY, SCHEDULER_CLASSES, SPARK_FILE } from "./keys.js";
import type { Problem } from "./problem.js";

const MAX_LISTED = 5;
const MAX_STRAY_KEYS = 100;
const KEYS_NEW_IN_3 = /^mapreduce\.job\.heap|^yarn\.resource-types|(am|map|reduce)\.resource\.(memory(-mb)?|vcores)$/;

function listed(texts: readonly string[]): string {
  return (
    texts.slice(0, MAX_LISTED).join(", ") + (texts.length > MAX_LISTED ? ` and ${texts.length - MAX_LISTED} more` : "")
  );
}

/** A definition that has no effect goes, and the key that was meant gets its value unless it has one. */
function stray(
  configuration: Configuration,
  definitions: readonly SiteSetting[],
  meant: string,
  code: string,
  cause: string,
): Problem[] {
  const setting = definitions.at(-1);
  if (setting === undefined) return [];
  const standing = configuration.winner(meant);
  const value = setting.value.trim();
  const kept = configuration.set(meant, standing?.value.trim() ?? value);
  const fallback = defaultOf(meant, configuration.installation.version);
  const harmless = value === (standing?.value.trim() ?? fallback);
  const instead = standing ? `${shown(standing.value.trim())} from ${shortPlaceText(standing)}` : "the default";
  return [
    {
      code,
      severity: harmless ? "note" : "warning",
      subject: `${setting.key} ${setting.file} ${configuration.job}`,
      at: placeOf(setting),
      message: `${cause}, so "${shown(value)}" has no effect${harmless ? ", though the outcome is the same" : ` and ${instead} stands`}.`,
      changes: [...definitions.map(removal), ...(harmless && !standing ? [] : [kept])],
    },
  ];
}

function strayKeys(configuration: Configuration): Problem[] {
  const { settings, jobs } = configuration.installation;
  const references = [...settings.values()]
    .flat()
    .flatMap(({ value }) => [...value.matchAll(/\$\{([^}$ ]{1,200})\}/g)]);
  const variables = new Set(references.map(([, name]) => name));
  const problems: Problem[] = [];
  for (const [name, list] of settings) {
    for (const key of new Set(list.map(({ key }) => key))) {
      const known = isMemoryKey(key);
      const meant = known ? currentName(key) : intendedKey(key);
      if (meant === undefined || variables.has(key) || problems.length >= MAX_STRAY_KEYS) continue;
      const { home, files, tolerated, reader } = familyOf(meant);
      const inJob = jobs.has(name) && home === SPARK_FILE;
      if (known && (inJob || files.includes(name) || tolerated.includes(name))) continue;
      const definitions = list.filter((setting) => setting.key === key && setting.value.trim() !== "");
      const [code, cause] = known
        ? ["wrong-file", `${key} is in ${name}, which ${reader} do not read it from`]
        : ["misspelt-key", `${key} looks like a slip for ${meant}`];
      problems.push(...stray(inJob ? configuration.forJob(name) : configuration, definitions, meant, code, cause));
    }
  }
  return problems;
}

function conflict(configuration: Configuration, key: string, definitions: readonly SiteSetting[]): Problem {
  const winner = configuration.winner(key);
  const losers = definitions.filter((setting) => setting !== winner && !(setting.final && setting.value === ""));
  const locked = definitions.find((setting) => setting.final);
  const blocked = locked !== undefined && locked !== definitions.at(-1);
  const values = definitions.map(
    (setting) =>
      `${shown(setting.value.trim()) || "nothing"} (${setting.key === key ? "" : `as ${setting.key}, `}${shortPlaceText(setting)})`,
  );
  const verdict = blocked
    ? `The one at ${shortPlaceText(locked)} is final, so those after it are ignored.`
    : "The last one wins.";
  return {
    code: blocked ? "final-key" : "duplicate-key",
    severity: "warning",
    subject: key,
    at: placeOf(losers[0] ?? locked ?? { file: "" }),
    message: `${key} is set to ${listed(values)}. ${verdict}`,
    changes: [...losers.map(removal), ...(winner ? [configuration.set(key, winner.value.trim())] : [])],
  };
}

/** Repeats that change no memory figure are gathered into one note for each file. */
function repeats(configuration: Configuration, name: string, conflicting: ReadonlySet<string>): Problem[] {
  const keys = new Set(configuration.installation.settings.get(name)?.map(({ key }) => currentName(key)));
  const repeated = [...keys].filter(
    (key) => !conflicting.has(key) && configuration.definitionsOf(key, [name]).length > 1,
  );
  const losers = repeated.flatMap((key) => {
    const definitions = configuration.definitionsOf(key, [name]);
    const winner = configuration.winner(key, [name]) ?? definitions.at(-1);
    return definitions.filter((setting) => setting !== winner);
  });
  const [first] = losers;
  if (first === undefined) return [];
  const differing = repeated.filter(
    (key) => new Set(configuration.definitionsOf(key, [name]).map(({ value }) => value.trim())).size > 1,
  );
  const agreement =
    differing.length === 0
      ? "The values agree, but an edit to an earlier one would be lost."
      : `The values differ for ${listed(differing)}.`;
  const message = `${name} defines ${counted(repeated.length, "key")} more than once: ${listed(repeated.toSorted((a, b) => Number(isMemoryKey(b)) - Number(isMemoryKey(a))))}. ${agreement}`;
  return [
    {
      code: "duplicate-key",
      severity: "note",
      subject: name,
      at: placeOf(first),
      message,
      changes: losers.map(removal),
    },
  ];
}

function duplicates(configuration: Configuration): Problem[] {
  const { settings } = configuration.installation;
  const keys = new Set([...settings.values()].flat().flatMap(({ key }) => (isMemoryKey(key) ? currentName(key) : [])));
  const telling = (key: string): SiteSetting[] =>
    configuration.definitionsOf(key).filter(({ value, final }) => value !== "" || final || familyOf(key).foreign);
  const conflicting = new Set(
    [...keys].filter((key) => new Set(telling(key).map(({ value }) => value.trim())).size > 1),
  );
  return [
    ...[...conflicting].map((key) => conflict(configuration, key, telling(key))),
    ...[...settings.keys()].flatMap((name) => repeats(configuration, name, conflicting)),
  ];
}

/** Placeholders in keys that are read have findings of their own. */
function otherPlaceholders(configuration: Configuration): Problem[] {
  const reported = new Set(configuration.badValues.map(({ subject }) => subject.split(" ", 1)[0]));
  const unfilled = [...configuration.installation.settings.values()]
    .flat()
    .filter(({ key, value, rendered }) => !rendered && !reported.has(currentName(key)) && templateTagIn(value));
  return Object.entries(groupBy(unfilled, ({ file }) => file)).map(([file, settings]) => ({
    code: "unfilled-template",
    severity: "warning",
    subject: file,
    at: placeOf(settings[0]),
    message: `Placeholders are unfilled in ${counted(settings.length, "key")} that no memory figure here depends on: ${listed(settings.map(({ key, line }) => `${key} (line ${line})`))}.`,
    advice: "Check the folder that the template produces.",
  }));
}

export function keyProblems(configuration: Configuration): Problem[] {
  return [...strayKeys(configuration), ...duplicates(configuration), ...otherPlaceholders(configuration)];
}

function schedulerClassProblems(configuration: Configuration, { scheduler }: Cluster): Problem[] {
  const { value, at } = configuration.text(KEY.scheduler);
  const classes = Object.values(SCHEDULER_CLASSES);
  const { allocations } = configuration.installation;
  if (at === undefined && scheduler.value !== "fair" && allocations !== undefined) {
    const message = `The file is never read: ${KEY.scheduler} is not set, so the Capacity scheduler runs.`;
    const changes = [configuration.set(KEY.scheduler, SCHEDULER_CLASSES.fair)];
    const advice = "Or delete the file, if Capacity is what you want.";
    return [
      {
        code: "ignored-by-scheduler",
        severity: "warning",
        subject: KEY.scheduler,
        at: { file: allocations.file },
        message,
        changes,
        advice,
      },
    ];
  }
  const lastPart = (name: string): string => name.slice(name.lastIndexOf(".") + 1);
  const isApache = value.startsWith("org.apache.hadoop.yarn.server") || !value.includes(".");
  const near = nearestWord(lastPart(value).replace(/scheduler$/i, ""), Object.keys(SCHEDULER_CLASSES));
  if (classes.includes(value) || !isApache || near === undefined) return [];
  const message = `There is no scheduler class ${shown(value)}, so the ResourceManager will not start.`;
  const changes = [configuration.set(KEY.scheduler, classes.find((name) => name.includes(`.${near}.`)) ?? "")];
  return [{ code: "bad-value", severity: "error", subject: KEY.scheduler, at, message, changes }];
}

function calculatorProblems(configuration: Configuration, { scheduler }: Cluster): Problem[] {
  const { value, at } = configuration.text(KEY.calculator);
  const classOf = (kind: string): string => `org.apache.hadoop.yarn.util.resource.${kind}ResourceCalculator`;
  const meant = classOf(/dominant/i.test(value) ? "Dominant" : "Default");
  const isApache = value.startsWith("org.apache.hadoop.yarn.") || !value.includes(".");
  if (scheduler.value === "fair" || !isApache || value === meant) return [];
  const message = `There is no calculator class ${shown(value)}, so the ResourceManager will not start.`;
  const changes = [configuration.set(KEY.calculator, meant)];
  return [{ code: "bad-value", severity: "error", subject: KEY.calculator, at, message, changes }];
}

function whyIgnored(
  configuration: Configuration,
  { scheduler, step }: Cluster,
  key: string,
): [code: string, cause: string] | undefined {
  const { version } = configuration.installation;
  if (version.major === 2 && KEYS_NEW_IN_3.test(key))
    return ["ignored-key", `it is new in Hadoop 3, and this is ${version.name}`];
  if (scheduler.value === "capacity" && key.includes("increment-allocation")) {
    const rule = key.endsWith("vcores") ? "" : `; the Capacity scheduler rounds to the minimum, ${step.value} MB`;
    return ["ignored-by-scheduler", `only the Fair scheduler reads it${rule}`];
  }
  if (key === KEY.increment && step.key === KEY.typedIncrement)
    return ["ignored-key", `${KEY.typedIncrement} beats it`];
  const isCapacityKey = key === KEY.masterShare || QUEUE_KEY.test(key);
  return scheduler.value === "fair" && isCapacityKey
    ? ["ignored-by-scheduler", "the Fair scheduler runs here"]
    : undefined;
}

/** A key that only repeats its default misleads nobody, and stock files are full of them. */
export function ignoredKeys(configuration: Configuration, cluster: Cluster): Problem[] {
  const { settings, version } = configuration.installation;
  const keys = new Set([...settings.values()].flat().flatMap(({ key }) => (isMemoryKey(key) ? currentName(key) : [])));
  const ignored = [...keys].flatMap((key): Problem[] => {
    const setting = configuration.winner(key);
    const [code, cause] = whyIgnored(configuration, cluster, key) ?? [];
    const value = setting?.value.trim() ?? "";
    const inEffect = key === KEY.increment ? String(cluster.step.value) : defaultOf(key, version);
    if (setting === undefined || code === undefined || value === inEffect) return [];
    const message = `${key} is ${shown(value)} to no effect: ${cause}.`;
    return [
      { code, severity: "warning", subject: key, at: placeOf(setting), message, changes: configuration.unset(key) },
    ];
  });
  return [...schedulerClassProblems(configuration, cluster), ...calculatorProblems(configuration, cluster), ...ignored];
}
