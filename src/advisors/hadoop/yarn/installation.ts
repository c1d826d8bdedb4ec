import { basename, dirname, join, win32 } from "node:path";
import { InputError } from "../../../model/errors.js";
import { readConfigurationFile } from "../../../warden/conf/files.js";
import { type Finding, type Sourced, shortPlaceText } from "../../../warden/conf/finding.js";
import type { ConfigurationFolders } from "../../../warden/conf/folders.js";
import { DaemonHeaps } from "../daemon-heaps.js";
import type { Input, Job } from "../inputs/input.js";
import { READERS, readNamedFile } from "../inputs/read.js";
import type { SiteSetting } from "../site-file.js";
import { decideVersion, type HadoopVersion, type StatedVersion } from "../version.js";
import { currentName, SETTING_FILES } from "./keys.js";
import { type Allocations, readAllocations } from "./queues/allocations.js";

/** Where the keys of one of the programs' files are kept. */
export interface Home {
  readonly file: string;
  /** The file is written over the programs' own, which are not given. */
  readonly platform?: Input["platform"];
  /** A key that is added to it is written over the stock file, and does not start a new one. */
  readonly overlay?: boolean;
  readonly spell?: Input["spell"];
}

/** Everything that was read from disk. Checking it, and trying changes on it, does no more I/O. */
export interface Installation {
  readonly folders: ConfigurationFolders;
  /** By the name of the file that the programs read them from, or of a job; in the order of reading. */
  readonly settings: ReadonlyMap<string, readonly SiteSetting[]>;
  /** By the same names. */
  readonly homes: ReadonlyMap<string, Home>;
  readonly jobs: ReadonlyMap<string, Job>;
  /** The files that were read. */
  readonly files: readonly string[];
  readonly version: HadoopVersion;
  readonly allocations?: Allocations;
  readonly heaps: DaemonHeaps;
  readonly physicalMb?: number;
  /** What Warden leaves to YARN, on a MapR node whose RAM is known. */
  readonly wardenMb?: number;
  readonly nodes?: Sourced<number>;
  /** Whether anything given is about the cluster. If not, YARN's defaults stand in for its limits. */
  readonly seesCluster: boolean;
  readonly findings: readonly Finding[];
  /** What the files refer to and could not be read. */
  readonly unknown: readonly string[];
}

export interface InstallationOptions {
  readonly version?: StatedVersion;
  readonly warden: boolean;
  readonly physicalMb?: number;
  readonly wardenMb?: number;
  readonly nodes?: number;
}

const MAX_JOBS = 200;
/** Files that other readers look up by name. */
const READ_ELSEWHERE = /^(workers|slaves|warden\.(.+\.)?conf|[a-z]+-env\.sh)$/;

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

function countNodes(folders: ConfigurationFolders, findings: Finding[]): Sourced<number> | undefined {
  const file = folders.files.get("workers") ?? folders.files.get("slaves");
  const text = file && tolerating(file, findings, () => readConfigurationFile(file));
  const hosts = new Set(text?.replace(/#.*/g, "").split(/\s+/).filter(Boolean));
  // The file ships with localhost, and many clusters never use it.
  if (file === undefined || hosts.size === 0 || hosts.has("localhost")) return undefined;
  return { value: hosts.size, source: win32.basename(file), at: { file } };
}

function isAllocationFile(file: string): boolean {
  return /^\s*</.test(readConfigurationFile(file)) && readConfigurationFile(file).includes("<allocations");
}

type Read = Input & { readonly file: string };

/** The files that are known by name, then the others that were named, in their order. */
function readInputs(folders: ConfigurationFolders, findings: Finding[]): Read[] {
  const known = [...READERS].flatMap(([name, read]) => {
    const file = folders.files.get(name);
    if (file === undefined) return [];
    const inputs = tolerating(file, findings, () => read(file, readConfigurationFile(file))) ?? [{}];
    return inputs.map((input) => ({ ...input, file }));
  });
  const isRead = (file: string): boolean =>
    READ_ELSEWHERE.test(basename(file)) || known.some((input) => basename(input.file) === basename(file));
  const others = [...new Set(folders.named)].filter((file) => !isRead(file) && !isAllocationFile(file));
  return [...known, ...others.flatMap((file) => readNamedFile(file).map((input) => ({ ...input, file })))];
}

function hiddenFiles({ hidden, files }: ConfigurationFolders): Finding[] {
  return hidden
    .filter((file) => READERS.has(win32.basename(file)) || win32.basename(file) === "warden.conf")
    .map((file) => ({
      code: "not-read",
      severity: "note",
      at: { file },
      message: `Another ${win32.basename(file)} is read in its place: ${files.get(win32.basename(file))}.`,
      fix: "To check this one, give it or its folder last.",
    }));
}

/** A whole file takes the place of an earlier one, and an overlay is added to it. */
function merge(inputs: readonly Read[]): Pick<Installation, "settings" | "homes" | "jobs"> {
  const settings = new Map<string, readonly SiteSetting[]>();
  const homes = new Map<string, Home>();
  const jobs = new Map<string, Job>();
  for (const { file, platform, spell, sections = [], jobs: launched = [] } of inputs) {
    for (const { name, settings: list } of sections) {
      settings.set(name, spell ? [...(settings.get(name) ?? []), ...list] : list);
      if (!spell) homes.set(name, { file });
    }
    for (const name of SETTING_FILES.filter((name) => spell?.(name, "key") !== undefined)) {
      const under = homes.get(name);
      if (under && !sections.some((section) => section.name === name)) continue;
      homes.set(name, { file, spell, overlay: platform !== "Docker", platform: under ? under.platform : platform });
    }
    for (const job of launched) {
      const name = `the command at ${shortPlaceText(job)}`;
      jobs.set(jobs.has(name) ? `${name}, job ${jobs.size + 1}` : name, job);
    }
  }
  if (jobs.size > MAX_JOBS) throw new InputError(`the files start more than the limit of ${MAX_JOBS} jobs`);
  for (const [name, job] of jobs) settings.set(name, job.settings);
  return { settings, homes, jobs };
}

export function readInstallation(folders: ConfigurationFolders, options: InstallationOptions): Installation {
  const findings: Finding[] = [];
  const inputs = readInputs(folders, findings);
  const { settings, homes, jobs } = merge(inputs);
  const all = [...settings.values()].flat();
  const release = inputs.findLast((input) => input.release)?.release;
  const version = decideVersion(folders, all, options.warden, options.version, release);
  const asRead = (setting: SiteSetting): SiteSetting =>
    version.major === 2 ? { ...setting, value: setting.valueInHadoop2 ?? setting.value } : setting;
  const named = all.findLast(({ key }) => currentName(key) === "yarn.scheduler.fair.allocation.file")?.value.trim();
  const allocationFile =
    folders.named?.findLast(isAllocationFile) ?? folders.files.get(win32.basename(named ?? "fair-scheduler.xml"));
  const allocations =
    allocationFile === undefined
      ? undefined
      : tolerating(allocationFile, findings, () => readAllocations(allocationFile));
  const counted = inputs.findLast((input) => input.nodes)?.nodes ?? countNodes(folders, findings);
  return {
    folders,
    settings: new Map([...settings].map(([name, list]) => [name, list.map(asRead)])),
    homes,
    jobs,
    files: [...new Set(inputs.map(({ file }) => file))],
    version,
    allocations,
    heaps: new DaemonHeaps(folders, version.major),
    physicalMb: options.physicalMb,
    wardenMb: options.wardenMb,
    nodes: options.nodes === undefined ? counted : { value: options.nodes, source: "--nodes" },
    seesCluster: options.warden || settings.has("yarn-site.xml") || inputs.some(({ platform }) => platform),
    findings: [
      ...inputs.flatMap((input) => input.findings ?? []),
      ...findings,
      ...hiddenFiles(folders),
      ...(allocations?.findings ?? []),
    ],
    unknown: inputs.flatMap((input) => input.unknown ?? []),
  };
}

/** The file for a section that no input has yet. */
export function newFileFor({ files }: Installation, name: string): string {
  const neighbour = files.find((file) => /^(yarn|mapred)-site\.xml$/.test(basename(file))) ?? files[0];
  return neighbour === undefined ? name : join(dirname(neighbour), name);
}
