import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../model/errors.js";
import { kindOf, namesIn } from "./files.js";

/** The files that the folders given on a command line hold. */
export interface ConfigurationFolders {
  /** Paths by file name. Where two folders hold one name, the later folder's stands. */
  readonly files: ReadonlyMap<string, string>;
  /** Files that lost to another of their name. */
  readonly hidden: readonly string[];
  readonly rolesFolder?: string;
}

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
export function findConfiguration(paths: readonly string[]): ConfigurationFolders {
  const files = new Map<string, string>();
  const hidden: string[] = [];
  let rolesFolder: string | undefined;
  for (const given of paths) {
    const kind = kindOf(given);
    if (kind === "missing") throw new InputError(`${given}: no such folder`);
    if (kind !== "folder")
      throw new InputError(`${given} is not a folder; give the one that holds it, ${dirname(given)}`);
    rolesFolder = rolesFolderOf(given) ?? rolesFolder;
    for (const folder of foldersUnder(given)) {
      for (const name of namesIn(folder).filter((name) => /\.(conf|xml|sh)$|^(workers|slaves)$/.test(name))) {
        const [earlier, path] = [files.get(name), join(folder, name)];
        if (earlier !== undefined && resolve(earlier) !== resolve(path)) hidden.push(earlier);
        files.set(name, path);
      }
    }
  }
  return { files, hidden, rolesFolder };
}
