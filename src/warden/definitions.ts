import { distance } from "fastest-levenshtein";
import { InputError } from "../model/errors.js";
import { nearestWord } from "../model/text.js";
import { serviceName } from "./catalogue.js";
import { type Finding, type Place, placeOf, placeText, type Setting } from "./conf/finding.js";
import type { ConfigurationFolders } from "./conf/folders.js";
import { readProperties } from "./conf/properties.js";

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
const GENERAL_KEYS = ["services", "services.retries", "services.retryinterval.time.sec", "mr1.memory.percent"];
const MAX_SLIPS = 2;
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

/** Tight, because Warden has many keys that are not read here and are no mistake. */
function nearKey(key: string, known: readonly string[]): string | undefined {
  const near = nearestWord(key, known);
  if (near === undefined) return undefined;
  return (/heap/i.test(key) && near.includes("heapsize")) ||
    distance(key.toLowerCase(), near.toLowerCase()) <= MAX_SLIPS
    ? near
    : undefined;
}

function reportIgnored(files: WardenFiles, setting: Setting, meant: string | undefined): void {
  const { key, value } = setting;
  const at = placeOf(setting);
  if (meant !== undefined) {
    const message = `${key} is not a key of this file, so it has no effect.`;
    files.findings.push({ code: "misspelt-key", severity: "warning", at, message, fix: `Write ${meant}=${value}.` });
  } else if (value === "" && !key.includes(".")) {
    const message = `The line "${key.slice(0, 80)}" sets nothing.`;
    files.findings.push({
      code: "stray-line",
      severity: "note",
      at,
      message,
      fix: "Remove it, or join it to the line that it came from.",
    });
  }
}

/** `service.command.NAME.FIELD`, where the name may hold dots. */
function splitKey(key: string): { spelling: string; field: string } | undefined {
  const field = FIELDS.find((field) => key.endsWith(`.${field}`));
  const spelling = field && /^service\.command\.(.+)$/.exec(key.slice(0, -field.length - 1))?.[1];
  return field && spelling ? { spelling, field } : undefined;
}

function intendedInWardenConf(key: string): string | undefined {
  if (key.startsWith("service.heapsize.")) return key.replace(".", ".command.NAME.");
  const name = (/^service\.command\.([^.]+)\./i.exec(key) ?? /([^.]+)\.heap/i.exec(key))?.[1]?.toLowerCase();
  return nearKey(key, name === undefined ? GENERAL_KEYS : FIELDS.map((field) => `service.command.${name}.${field}`));
}

function readWardenConf(files: WardenFiles, file: string): void {
  for (const setting of readProperties(file)) {
    const own = splitKey(setting.key);
    if (own) definitionOf(files, own.spelling, setting).settings.set(own.field, setting);
    else if (GENERAL_KEYS.includes(setting.key)) files.general.set(setting.key, setting);
    else reportIgnored(files, setting, intendedInWardenConf(setting.key));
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
