import { dirname, join, win32 } from "node:path";
import { InputError } from "../../model/errors.js";
import { DaemonHeaps } from "../daemon-heaps.js";
import { readConfigurationFile } from "../files.js";
import type { Change, Finding, Sourced } from "../finding.js";
import type { ConfigurationFolders } from "../folders.js";
import { readProperties } from "../properties.js";
import { readSiteFile, type SiteSetting } from "../site-file.js";
import { decideVersion, type HadoopVersion, type StatedVersion } from "../version.js";
import { type Allocations, readAllocations } from "./allocations.js";
import { currentName, familyOf, SETTING_FILES, SPARK_FILE } from "./keys.js";

/** Everything that was read from disk. Checking it, and trying changes on it, does no more I/O. */
export interface Installation {
  readonly folders: ConfigurationFolders;
  /** By file name, in each file's order. */
  readonly settings: ReadonlyMap<string, readonly SiteSetting[]>;
  readonly version: HadoopVersion;
  readonly allocations?: Allocations;
  readonly heaps: DaemonHeaps;
  readonly physicalMb?: number;
  /** What Warden leaves to YARN, on a MapR node whose RAM is known. */
  readonly wardenMb?: number;
  readonly nodes?: Sourced<number>;
  readonly findings: readonly Finding[];
}

export interface InstallationOptions {
  readonly version?: StatedVersion;
  readonly warden: boolean;
  readonly physicalMb?: number;
  readonly wardenMb?: number;
  readonly nodes?: number;
}

/** One file that cannot be read is no reason to leave the rest unchecked. */
function tolerating<T>(file: string, findings: Finding[], read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const message = `The file is not checked: ${error.message.replace(`${file}: `, "")}.`;
    findings.push({ code: "not-read", severity: "error", at: { file }, message, fix: "Give a copy that can be read." });
    return undefined;
  }
}

function readSettings(name: string, file: string, findings: Finding[]): SiteSetting[] {
  if (name === SPARK_FILE) return readProperties(file);
  const site = readSiteFile(file);
  findings.push(...site.findings);
  return site.settings;
}

function countNodes(folders: ConfigurationFolders, findings: Finding[]): Sourced<number> | undefined {
  const file = folders.files.get("workers") ?? folders.files.get("slaves");
  const text = file && tolerating(file, findings, () => readConfigurationFile(file));
  const hosts = new Set(text?.replace(/#.*/g, "").split(/\s+/).filter(Boolean));
  // The file ships with localhost, and many clusters never use it.
  if (file === undefined || hosts.size === 0 || hosts.has("localhost")) return undefined;
  return { value: hosts.size, source: win32.basename(file), at: { file } };
}

export function readInstallation(folders: ConfigurationFolders, options: InstallationOptions): Installation {
  const findings: Finding[] = [];
  const read = new Map<string, SiteSetting[]>();
  for (const name of SETTING_FILES) {
    const file = folders.files.get(name);
    if (file !== undefined) read.set(name, tolerating(file, findings, () => readSettings(name, file, findings)) ?? []);
  }
  const all = [...read.values()].flat();
  const version = decideVersion(folders, all, options.warden, options.version);
  const asRead = (setting: SiteSetting): SiteSetting =>
    version.major === 2 ? { ...setting, value: setting.valueInHadoop2 ?? setting.value } : setting;
  const named = all.findLast(({ key }) => key === "yarn.scheduler.fair.allocation.file")?.value.trim();
  const allocationFile = folders.files.get(win32.basename(named ?? "fair-scheduler.xml"));
  const allocations =
    allocationFile === undefined
      ? undefined
      : tolerating(allocationFile, findings, () => readAllocations(allocationFile));
  for (const file of folders.hidden.filter((file) =>
    [...SETTING_FILES, "warden.conf"].includes(win32.basename(file)),
  )) {
    const message = `Another ${win32.basename(file)} is read in its place: ${folders.files.get(win32.basename(file))}.`;
    findings.push({
      code: "not-read",
      severity: "note",
      at: { file },
      message,
      fix: "To check this one, give its folder last.",
    });
  }
  return {
    folders,
    settings: new Map([...read].map(([name, settings]) => [name, settings.map(asRead)])),
    version,
    allocations,
    heaps: new DaemonHeaps(folders, version.major),
    physicalMb: options.physicalMb,
    wardenMb: options.wardenMb,
    nodes: options.nodes === undefined ? countNodes(folders, findings) : { value: options.nodes, source: "--nodes" },
    findings: [...findings, ...(allocations?.findings ?? [])],
  };
}

/** The file for a key that is not set yet. */
export function homeOf({ folders }: Installation, key: string): string {
  const { home } = familyOf(currentName(key));
  const neighbour = folders.files.get("yarn-site.xml") ?? folders.files.get("mapred-site.xml");
  return folders.files.get(home) ?? (neighbour === undefined ? home : join(dirname(neighbour), home));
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
  for (const { key, value, file, line } of changes) {
    if (value === undefined) continue;
    const { home, files } = familyOf(currentName(key));
    const isTarget = (setting: SiteSetting): boolean =>
      setting.key === key && setting.line === line && (line === undefined || setting.file === file);
    const name = files.findLast((name) => settings.get(name)?.some(isTarget)) ?? home;
    const list = settings.get(name) ?? [];
    const index = list.findLastIndex(isTarget);
    settings.set(
      name,
      index < 0 ? [...list, { key, value, file }] : list.with(index, { ...list[index], key, value, file }),
    );
  }
  return { ...installation, settings };
}
