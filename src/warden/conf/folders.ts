import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../../model/errors.js";
import { kindOf, namesIn } from "./files.js";

/** The files that the folders given on a command line hold. */
export interface ConfigurationFolders {
  /** Paths by file name. Where two folders hold one name, the later folder's stands. */
  readonly files: ReadonlyMap<string, string>;
  /** Files that lost to another of their name. */
  readonly hidden: readonly string[];
  readonly rolesFolder?: string;
  /** Files that were named one by one. They are in `files` too. */
  readonly named?: readonly string[];
}

const IN_FOLDERS = /\.(conf|xml|sh)$|^(workers|slaves|hadoop\.env|(flink-conf|config)\.yaml)$/;
const PRODUCT = /^(hadoop|spark|tez|hive|drill|hbase|zookeeper)(?![a-z])/;

function byVersion(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

/** In a MapR root each product has versioned folders, as in `hadoop/hadoop-2.7.0/etc/hadoop`. The newest counts. */
function productFolders(root: string): string[] {
  return namesIn(root)
    .filter((name) => PRODUCT.test(name))
    .flatMap((product) => {
      const versions = namesIn(join(root, product)).filter((name) => name.startsWith(`${product}-`));
      const homes = ["", ...versions.sort(byVersion)].map((version) => join(root, product, version));
      const folders = homes.flatMap((home) => [join(home, "conf"), join(home, "etc", "hadoop")]);
      return folders.findLast((folder) => kindOf(folder) === "folder") ?? [];
    });
}

function foldersUnder(given: string): string[] {
  const conf = join(given, "conf");
  return [
    ...productFolders(given),
    join(given, "etc", "hadoop"),
    join(conf, "conf.d"),
    conf,
    join(given, "conf.d"),
    given,
  ];
}

/** MapR keeps `roles` beside `conf`; a copied folder often has it inside. */
function rolesFolderOf(given: string): string | undefined {
  const name = basename(resolve(given));
  const candidates = [join(given, "roles"), join(given, "conf", "roles")];
  if (name === "conf" && kindOf(join(given, "warden.conf")) === "file") candidates.push(join(given, "..", "roles"));
  if (name === "roles") candidates.push(given);
  return candidates.find((folder) => kindOf(folder) === "folder");
}

/** Takes MapR roots, Hadoop homes and configuration folders. */
export function findConfiguration(paths: readonly string[], { takesFiles = false } = {}): ConfigurationFolders {
  const files = new Map<string, string>();
  const hidden: string[] = [];
  const named: string[] = [];
  let rolesFolder: string | undefined;
  const add = (path: string): void => {
    const earlier = files.get(basename(path));
    if (earlier !== undefined && resolve(earlier) !== resolve(path)) hidden.push(earlier);
    files.set(basename(path), path);
  };
  for (const given of paths) {
    const kind = kindOf(given);
    if (kind === "missing") throw new InputError(`${given}: no such ${takesFiles ? "file or folder" : "folder"}`);
    if (kind !== "folder" && takesFiles) {
      named.push(given);
      add(given);
      continue;
    }
    if (kind !== "folder")
      throw new InputError(`${given} is not a folder; give the one that holds it, ${dirname(given)}`);
    rolesFolder = rolesFolderOf(given) ?? rolesFolder;
    for (const folder of foldersUnder(given)) {
      for (const name of namesIn(folder)) if (IN_FOLDERS.test(name)) add(join(folder, name));
    }
  }
  return { files, hidden, rolesFolder, named };
}
