import { InputError } from "../model/errors.js";
import { didYouMean } from "../model/text.js";
import { KNOWN_NAMES, KNOWN_SPELLINGS, knownService, serviceName } from "./catalogue.js";
import { namesIn } from "./conf/files.js";
import { placeText } from "./conf/finding.js";
import type { WardenFiles } from "./definitions.js";

export interface Installed {
  /** Each service's name, with what shows that it is installed. */
  readonly evidence: ReadonlyMap<string, string>;
  /** The same in a sentence. */
  readonly summary: string;
}

function fromList(files: WardenFiles, spellings: readonly string[]): Installed {
  const evidence = new Map<string, string>();
  for (const spelling of spellings) {
    const name = serviceName(spelling);
    if (!knownService(name) && !files.definitions.has(name)) {
      const hint = didYouMean(spelling, [...KNOWN_SPELLINGS, ...files.definitions.keys()]);
      throw new InputError(
        `--services: ${spelling} is not a known service${hint || `; known: ${KNOWN_NAMES.join(", ")}`}`,
      );
    }
    evidence.set(name, "--services");
  }
  return { evidence, summary: "those named by --services" };
}

function fromRoles(files: WardenFiles, rolesFolder: string): Installed {
  const evidence = new Map<string, string>();
  const passedOver: string[] = [];
  for (const role of namesIn(rolesFolder)) {
    const name = serviceName(role);
    // Client packages such as hive and pig have a role too, and run nothing.
    if (knownService(name) || files.definitions.has(name)) evidence.set(name, `roles/${role}`);
    else passedOver.push(role);
  }
  const roleless: string[] = [];
  for (const { name, listedAt, ownFile } of files.definitions.values()) {
    if (evidence.has(name)) continue;
    if (ownFile !== undefined) evidence.set(name, ownFile);
    // These two come with other packages: hoststats has no role, and a CLDB node runs mfs as kvstore.
    else if (listedAt && (name === "hoststats" || (name === "mfs" && evidence.has("cldb")))) {
      evidence.set(name, placeText(listedAt));
    } else if (listedAt) roleless.push(name);
  }
  const summary = [
    `those with a file in ${rolesFolder} or in conf.d`,
    ...(roleless.length > 0 ? [`in services= but without a role, so not counted: ${roleless.join(", ")}`] : []),
    ...(passedOver.length > 0 ? [`roles that define no service: ${passedOver.join(", ")}`] : []),
  ];
  return { evidence, summary: summary.join("; ") };
}

function fromServicesLines(files: WardenFiles): Installed {
  const evidence = new Map<string, string>();
  for (const { name, listedAt, ownFile } of files.definitions.values()) {
    const place = ownFile ?? (listedAt && placeText(listedAt));
    if (place !== undefined) evidence.set(name, place);
  }
  if (files.wardenConf === undefined && evidence.size === 0) {
    return {
      evidence,
      summary: "only the two that always count; name others with --services, or give a folder with Warden's files",
    };
  }
  const source = files.wardenConf ? "those in services= and in conf.d" : "those in conf.d, as there is no warden.conf";
  const doubt = evidence.has("zk") ? "" : "; with no roles folder, ZooKeeper cannot be seen and is not counted";
  return { evidence, summary: source + doubt };
}

/** Having keys proves nothing: warden.conf keeps those of every core service on every node. */
export function findInstalled(files: WardenFiles, rolesFolder?: string, named?: readonly string[]): Installed {
  if (named) return fromList(files, named);
  return rolesFolder === undefined ? fromServicesLines(files) : fromRoles(files, rolesFolder);
}
