import { dirname, resolve } from "node:path";
import type { ServiceBudget, ServiceCommands, SystemService } from "../model/budget.js";
import { InputError } from "../model/errors.js";
import { parseSwitch, parseWholeNumber } from "../model/quantities.js";
import { type Finding, placeText, type Setting } from "./conf/finding.js";
import type { ServiceDefinition, WardenFiles } from "./definitions.js";
import type { WardenNode } from "./node.js";
import { readValue } from "./values.js";

const DEFAULT_RETRIES = 3;
const DEFAULT_RETRY_INTERVAL_SECONDS = 1800;
const MAX_RETRY_INTERVAL_SECONDS = 7 * 86_400;

/** The machine and the agent itself are only accounted for. */
const NEVER_STARTED = ["os", "warden"];

function parseType(text: string): ServiceCommands["type"] {
  if (/^background$/i.test(text)) return "daemon";
  if (/^(inline|foreground)$/i.test(text)) return "foreground";
  throw new InputError(`"${text}" is neither BACKGROUND nor FOREGROUND`);
}

/** `"A=1"`, or several with commas between them. A comma inside a value stays there. */
function environmentOf(setting: Setting | undefined): Record<string, string> {
  if (!setting?.value) return {};
  const pairs = setting.value.split(/,\s*(?="?[A-Za-z_]\w*=)/).map((pair) => {
    const [, name, value = ""] = /^"?([A-Za-z_]\w*)="?(.*?)"?$/s.exec(pair.trim()) ?? [];
    if (name === undefined)
      throw new InputError(`${placeText(setting)}: ${setting.key}: write it like "NAME=value,OTHER=value"`);
    if (name.startsWith("BALLAST_"))
      throw new InputError(`${placeText(setting)}: ${setting.key}: ${name} is Ballast's own, and no service gets it`);
    return [name, value];
  });
  return Object.fromEntries(pairs);
}

function commandsOf({ name, settings, ownFile }: ServiceDefinition, findings: Finding[]): ServiceCommands | undefined {
  const start = settings.get("start");
  if (!start?.value || NEVER_STARTED.includes(name)) return undefined;
  const text = (field: string): string | undefined => settings.get(field)?.value || undefined;
  const [stop, monitor, monitorText] = [text("stop"), text("monitorcommand"), text("monitor")];
  const type = readValue(settings.get("type"), parseType, findings) ?? (monitor && stop ? "daemon" : "foreground");
  const cwd = resolve(dirname(start.file), start.file === ownFile && dirname(ownFile).endsWith("conf.d") ? ".." : ".");
  return { type, start: start.value, stop, monitor, monitorText, env: environmentOf(settings.get("env")), cwd };
}

function serviceOf(files: WardenFiles, { name, memoryMb }: ServiceBudget, findings: Finding[]): SystemService {
  const definition = files.definitions.get(name);
  const wholeNumber = (field: string, min: number, max: number): number | undefined => {
    const setting = definition?.settings.get(field) ?? files.general.get(`services.${field}`);
    return readValue(setting, (text) => parseWholeNumber(text, min, max), findings);
  };
  const intervalSeconds = wholeNumber("retryinterval.time.sec", 1, MAX_RETRY_INTERVAL_SECONDS);
  return {
    name,
    memoryMb,
    commands: definition && commandsOf(definition, findings),
    dependsOn: definition?.dependsOn ?? [],
    dependsLocally: readValue(definition?.settings.get("depends.local"), parseSwitch, findings) ?? false,
    retries: wholeNumber("retries", 0, 1000) ?? DEFAULT_RETRIES,
    retryIntervalMs: 1000 * (intervalSeconds ?? DEFAULT_RETRY_INTERVAL_SECONDS),
  };
}

/** Each service after those that it depends on. */
function inDependencyOrder(files: WardenFiles, services: readonly SystemService[]): SystemService[] {
  const byName = new Map(services.map((service) => [service.name, service]));
  const ordered = new Set<SystemService>();
  const visit = (name: string, path: readonly string[]): void => {
    const service = byName.get(name);
    if (service === undefined || ordered.has(service)) return;
    if (path.includes(name)) {
      const place = files.definitions.get(name)?.listedAt;
      const cycle = [...path.slice(path.indexOf(name)), name].join(" needs ");
      throw new InputError(`${place ? `${placeText(place)}: ` : ""}the dependencies form a cycle: ${cycle}`);
    }
    for (const dependency of service.dependsOn) visit(dependency, [...path, name]);
    ordered.add(service);
  };
  for (const { name } of services) visit(name, []);
  return [...ordered];
}

/** The installed services as an agent runs them, in the order of starting. */
export function systemServicesOf({ files, budget }: WardenNode, findings: Finding[]): SystemService[] {
  return inDependencyOrder(
    files,
    budget.services.map((service) => serviceOf(files, service, findings)),
  );
}
