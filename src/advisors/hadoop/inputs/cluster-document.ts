import { firstBy, sumBy } from "remeda";
import { nearestWord } from "../../../model/text.js";
import { type Finding, shortPlaceText } from "../../../warden/conf/finding.js";
import { readProperties } from "../../../warden/conf/properties.js";
import type { SiteSetting } from "../site-file.js";
import type { Clue } from "../version.js";
import { isMemoryKey } from "../yarn/defaults.js";
import { CAPACITY_FILE, KEY, SETTING_FILES, SPARK_SCRIPT, SPARK_VARIABLES } from "../yarn/keys.js";
import type { Input, Section } from "./input.js";
import { readLaunch, readSparkScript } from "./spark-submit.js";
import { descendants, field, type Tree } from "./tree.js";

/** EMR's classifications and Ambari's types are the files' names without their endings. */
const FILES = new Map(SETTING_FILES.map((name) => [name.replace(/\.\w+$/, ""), name]));

/** The Hadoop of each release of a platform. */
const RELEASES: readonly [release: RegExp, major: 2 | 3, minor?: number][] = [
  [/^emr-[45]\./, 2],
  [/^emr-\d/, 3],
  [/^HDP-2\./, 2],
  [/^HDP-3\./, 3, 1],
  [/^(BIGTOP-3|BGTP-1)\./, 3],
];

/** Machines of one kind: an EMR instance group, or an Ambari host group. */
interface Group {
  readonly tree: Tree;
  readonly runsNodeManager: boolean;
  /** NaN where it is left open, as in `1+`. */
  readonly count: number;
}

function groupOf(tree: Tree): Group | undefined {
  const count = Number(field(tree, "instancecount", "requestedinstancecount", "cardinality")?.text || Number.NaN);
  const components = field(tree, "components")?.children.map((component) => field(component, "name")?.text);
  const role =
    field(tree, "instancerole", "instancegrouptype", "instancefleettype")?.text ??
    /^(master|core|task)_?instance_?(group|fleet)$/i.exec(tree.name)?.[1];
  if (components) return { tree, count, runsNodeManager: components.includes("NODEMANAGER") };
  return role === undefined ? undefined : { tree, count, runsNodeManager: /^(core|task)$/i.test(role) };
}

function settingsIn(file: string, properties: Tree | undefined): SiteSetting[] {
  return (properties?.children ?? []).flatMap(({ name, text, line }) =>
    text === undefined ? [] : [{ key: name.trim(), value: text, file, line, overlay: true }],
  );
}

function emrSection(file: string, tree: Tree, classification: string): Section[] {
  const own = (block: Tree): SiteSetting[] => settingsIn(file, field(block, "properties", "configurationproperties"));
  const name = FILES.get(classification);
  if (name === SPARK_SCRIPT) {
    const exported = field(tree, "configurations")?.children.flatMap(own) ?? [];
    const unquoted = exported.map((setting) => ({ ...setting, value: setting.value.replace(/^(["'])(.*)\1$/, "$2") }));
    return [{ name, settings: unquoted.filter(({ key }) => Object.hasOwn(SPARK_VARIABLES, key)) }];
  }
  if (name !== undefined) return [{ name, settings: own(tree) }];
  // Other programs have such keys of their own. These are the slips, and their keys are reported as in the wrong file.
  const isSlip = classification === "spark" || nearestWord(classification.replace(/\.\w+$/, ""), FILES.keys());
  const settings = isSlip ? own(tree).filter(({ key }) => isMemoryKey(key)) : [];
  return settings.length === 0 ? [] : [{ name: `the classification ${classification}`, settings }];
}

function ambariSection(file: string, tree: Tree, type: string): Section[] {
  const name = FILES.get(type.replace(/^spark\d/, "spark"));
  if (name === undefined || tree.text !== undefined) return [];
  const finals = settingsIn(file, field(field(tree, "propertiesattributes"), "final"));
  const final = new Set(finals.flatMap(({ key, value }) => (value === "true" ? key : [])));
  // Some values are whole files.
  const unpacked = (setting: SiteSetting): readonly SiteSetting[] => {
    if (name === SPARK_SCRIPT)
      return setting.key === "content" ? (readSparkScript(file, setting.value).sections?.[0]?.settings ?? []) : [];
    return name === CAPACITY_FILE && setting.key === type ? readProperties(file, setting.value) : [setting];
  };
  const settings = settingsIn(file, field(tree, "properties") ?? tree).flatMap((setting) =>
    unpacked(setting).map(({ key, value }) => ({ ...setting, key, value, final: final.has(key), rendered: true })),
  );
  return [{ name, settings }];
}

/** Those of the tree itself, without those of the groups in it. */
function sectionsIn(file: string, top: Tree): Section[] {
  return descendants(top, (tree) => groupOf(tree) !== undefined).flatMap((tree) => {
    const classification = field(tree, "classification")?.text;
    if (classification !== undefined) return emrSection(file, tree, classification);
    return ambariSection(file, tree, (field(tree, "properties") && field(tree, "type")?.text) || tree.name);
  });
}

function isNodeKey({ key }: SiteSetting): boolean {
  return key.startsWith("yarn.nodemanager.");
}

/** A group's settings replace the cluster's. The node is that of the largest workers, which sets the largest container. */
function groupedSections(file: string, top: Tree, groups: readonly Group[]): Pick<Input, "sections" | "unknown"> {
  const common = sectionsIn(file, top);
  const only = ({ tree }: Group, wanted: (setting: SiteSetting) => boolean): Section[] =>
    sectionsIn(file, tree).map(({ name, settings }) => ({ name, settings: settings.filter(wanted) }));
  const workers = groups
    .filter(({ runsNodeManager }) => runsNodeManager)
    .map((group) => {
      const settings = [...common, ...only(group, isNodeKey)].flatMap((section) => section.settings);
      const values = new Map(
        settings
          .filter((setting) => isNodeKey(setting) && isMemoryKey(setting.key))
          .map(({ key, value }) => [key, value]),
      );
      return { group, sizeMb: Number(values.get(KEY.node)) || 0, likeness: [...values].sort().join() };
    });
  const chosen = firstBy(workers, [({ sizeMb }) => sizeMb, "desc"]);
  const others = groups.filter(({ runsNodeManager }) => !runsNodeManager);
  const own = [
    ...(chosen ? only(chosen.group, () => true) : []),
    ...others.flatMap((group) => only(group, (setting) => !isNodeKey(setting))),
  ];
  const all = [...common, ...own];
  const last = new Map(
    all.flatMap((section) => section.settings.map(({ key }) => [`${section.name} ${key}`, section])),
  );
  const stands = (section: Section, { key }: SiteSetting): boolean => {
    const winner = last.get(`${section.name} ${key}`);
    return winner === section || !own.some((other) => other === winner);
  };
  return {
    sections: all.map((section) => ({
      ...section,
      settings: section.settings.filter((setting) => stands(section, setting)),
    })),
    unknown: workers
      .filter(({ likeness }) => likeness !== chosen?.likeness)
      .map(({ group }) => `how the different nodes at ${shortPlaceText({ file, line: group.tree.line })} fare`),
  };
}

function releaseIn(file: string, trees: readonly Tree[]): Clue | undefined {
  for (const tree of trees) {
    const [label, stack] = [field(tree, "releaselabel"), field(tree, "stackname")];
    const release = label?.text ?? `${stack?.text}-${field(tree, "stackversion")?.text}`;
    const [, major, minor] = RELEASES.find(([pattern]) => pattern.test(release)) ?? [];
    const line = (label ?? stack)?.line;
    if (major) return { major, minor, basis: `from ${release} at ${shortPlaceText({ file, line })}` };
  }
  return undefined;
}

/** YAML's reader forgives what EMR's and Ambari's do not, such as a comma before a closing bracket. */
function jsonFaults(file: string, text: string): Finding[] {
  try {
    if (/\.json$/i.test(file)) JSON.parse(text);
    return [];
  } catch (error) {
    const offset = /position (\d+)/.exec(String(error))?.[1];
    const line = offset === undefined ? undefined : text.slice(0, Number(offset)).split("\n").length;
    const message = "The file is not strict JSON, so it would be refused. What could be read is still checked.";
    const fix = "Use double quotes, with no comment and no comma before a closing bracket.";
    return [{ code: "malformed-json", severity: "error", at: { file, line }, message, fix }];
  }
}

/** EMR's classifications or an Ambari blueprint, wherever they are in the document, and the Spark jobs of EMR's steps. */
export function readClusterDocument(file: string, text: string, top: Tree): Input[] {
  const trees = descendants(top);
  const groups = trees.flatMap((tree) => (tree === top ? [] : (groupOf(tree) ?? [])));
  const { sections = [], unknown } = groupedSections(file, top, groups);
  const steps = trees.flatMap((tree) => {
    const words = field(tree, "args")?.children.map(({ text = "", line }) => ({ text, line })) ?? [];
    return readLaunch(file, { words, variable: () => undefined }) ?? [];
  });
  const isEmr = steps.length > 0 || trees.some((tree) => field(tree, "classification", "releaselabel"));
  if (!isEmr && sections.length === 0 && !field(top, "blueprints")) return [];
  const count = sumBy(groups, (group) => (group.runsNodeManager ? group.count : 0));
  const cluster: Input = {
    platform: isEmr ? "EMR" : "Ambari",
    sections,
    unknown,
    spell: (_, key) => key,
    release: releaseIn(file, trees),
    nodes: count > 0 ? { value: count, source: shortPlaceText({ file }), at: { file } } : undefined,
    findings: jsonFaults(file, text),
  };
  return [cluster, ...steps];
}
