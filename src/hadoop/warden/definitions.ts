import { InputError } from "../../model/errors.js";
import { nearestWord } from "../../model/text.js";
import { type Finding, type Place, placeOf, placeText, type Setting } from "../finding.js";
import type { ConfigurationFolders } from "../folders.js";
import { readProperties } from "../properties.js";
import { serviceName } from "./catalogue.js";

/** What the files say of one service, whether or not it is installed. */
export interface ServiceDefinition {
  readonly name: string;
  /** By the key's last part, which warden.conf and conf.d share: `start`, `heapsize.min`. */
  readonly settings: Map<string, Setting>;
  dependsOn: readonly string[];
  /** The `services=` line that names it. */
  listedAt?: Place;
  /** Its file in conf.d. */
  ownFile?: string;
}

export interface WardenFiles {
  readonly wardenConf?: string;
  readonly definitions: Map<string, ServiceDefinition>;
  /** The keys of warden.conf that belong to no one service. */
  readonly general: Map<string, Setting>;
  readonly findings: Finding[];
}

const COMMAND_FIELDS = ["start", "stop", "type", "monitorcommand", "monitor"];
const OTHER_FIELDS = [
  ...["percent", "min", "max", "maxpercent"].map((bound) => `heapsize.${bound}`),
  ...["retries", "retryinterval.time.sec", "critical", "depends.local", "env"],
];
const FIELDS = [...COMMAND_FIELDS, ...OTHER_FIELDS];
const OWN_FILE_KEYS = new Map<string, string>([
  ...COMMAND_FIELDS.map((field) => [`service.command.${field}`, field] as const),
  ...OTHER_FIELDS.map((field) => [`service.${field}`, field] as const),
]);
const SERVICE_NAME = /^[a-z\d][\w.-]{0,63}$/i;
const MAX_SERVICES = 1000;

function definitionOf(files: WardenFiles, spelling: string, place: Place): ServiceDefinition {
  if (!SERVICE_NAME.test(spelling)) {
    throw new InputError(
      `${placeText(place)}: "${spelling}" is not a service name; use up to 64 letters, digits, dots, dashes and underscores`,
    );
  }
  const name = serviceName(spelling);
  const definition = files.definitions.get(name) ?? { name, settings: new Map(), dependsOn: [] };
  files.definitions.set(name, definition);
  if (files.definitions.size > MAX_SERVICES) {
    throw new InputError(`${placeText(place)}: more than the limit of ${MAX_SERVICES} services`);
  }
  return definition;
}

/** `services=name:count[:dependency];...`. Further dependencies may follow after commas or colons. */
function listServices(files: WardenFiles, setting: Setting): ServiceDefinition[] {
  const entries = setting.value.split(";").filter((entry) => entry.trim() !== "");
  return entries.map((entry) => {
    const [spelling = "", count = "all", ...rest] = entry.split(":").map((part) => part.trim());
    if (!/^(all|\d+)$/i.test(count)) {
      throw new InputError(
        `${placeText(setting)}: "${entry.trim()}" should be name:count or name:count:dependency, with all or a number as the count and ; between services`,
      );
    }
    const definition = definitionOf(files, spelling, setting);
    const dependencies = rest.flatMap((part) => part.split(/[,\s]+/)).filter((name) => name !== "");
    if (dependencies.some((name) => /^(all|\d+)$/i.test(name))) {
      throw new InputError(`${placeText(setting)}: "${entry.trim()}" holds several services; put ; between them`);
    }
    definition.dependsOn = [...new Set(dependencies.map(serviceName))];
    definition.listedAt = placeOf(setting);
    return definition;
  });
}

function reportIgnored(files: WardenFiles, setting: Setting, meant: string | undefined): void {
  if (meant === undefined) return;
  files.findings.push({
    code: "misspelt-key",
    severity: "warning",
    at: placeOf(setting),
    message: `${setting.key} is not a key of this file, so it has no effect.`,
    fix: `Write ${meant}=${setting.value}.`,
  });
}

/** Tight, because Warden has many keys that are not read here and are no mistake. */
function nearKey(key: string, known: Iterable<string>): string | undefined {
  const near = nearestWord(key, known);
  const isHeapKey = /heap/i.test(key) && near?.includes("heapsize");
  return isHeapKey ||
    (near !== undefined && nearestWord(key.slice(-7), [near.slice(-7)]) && Math.abs(near.length - key.length) < 2)
    ? near
    : undefined;
}

function readWardenConf(files: WardenFiles, file: string): void {
  for (const setting of readProperties(file)) {
    const [, spelling, field = ""] = /^service\.command\.([^.]+)\.(.+)$/.exec(setting.key) ?? [];
    if (spelling !== undefined && FIELDS.includes(field)) {
      definitionOf(files, spelling, setting).settings.set(field, setting);
    } else {
      files.general.set(setting.key, setting);
      const name =
        spelling ??
        /([^.]+)\.heap/i
          .exec(setting.key)?.[1]
          ?.toLowerCase()
          .replace(/^service$/, "NAME");
      const known = name === undefined ? ["services"] : FIELDS.map((field) => `service.command.${name}.${field}`);
      const misplaced = setting.key.startsWith("service.heapsize.")
        ? setting.key.replace(".", ".command.NAME.")
        : undefined;
      if (setting.key !== "services") reportIgnored(files, setting, misplaced ?? nearKey(setting.key, known));
    }
  }
  const services = files.general.get("services");
  if (services) listServices(files, services);
}

function readOwnFile(files: WardenFiles, file: string, spelling: string): void {
  const settings = readProperties(file);
  const services = settings.findLast(({ key }) => key === "services");
  const listed = services ? listServices(files, services) : [];
  const definition = listed[0] ?? definitionOf(files, spelling, { file });
  if (listed.length > 1 || definition.ownFile !== undefined) {
    const cause = definition.ownFile
      ? `${definition.name} is already defined in ${definition.ownFile}`
      : "a file in conf.d defines one service";
    throw new InputError(`${placeText(services ?? { file })}: ${cause}`);
  }
  definition.ownFile = file;
  for (const setting of settings.filter(({ key }) => key !== "services")) {
    const field = OWN_FILE_KEYS.get(setting.key);
    if (field !== undefined) definition.settings.set(field, setting);
    else {
      const misplaced = /^service\.command\..*(heapsize\.(?:percent|min|max))$/.exec(setting.key)?.[1];
      reportIgnored(
        files,
        setting,
        misplaced ? `service.${misplaced}` : nearKey(setting.key, ["services", ...OWN_FILE_KEYS.keys()]),
      );
    }
  }
}

export function readWardenFiles(folders: ConfigurationFolders): WardenFiles {
  const wardenConf = folders.files.get("warden.conf");
  const files: WardenFiles = { wardenConf, definitions: new Map(), general: new Map(), findings: [] };
  if (wardenConf !== undefined) readWardenConf(files, wardenConf);
  for (const [name, file] of folders.files) {
    const spelling = /^warden\.(.+)\.conf$/.exec(name)?.[1];
    if (spelling !== undefined) readOwnFile(files, file, spelling);
  }
  return files;
}

export function hasWardenFiles(folders: ConfigurationFolders): boolean {
  return (
    folders.rolesFolder !== undefined || [...folders.files.keys()].some((name) => /^warden\.(.+\.)?conf$/.test(name))
  );
}
