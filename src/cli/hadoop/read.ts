import { FLINK_SIGN } from "../../advisors/hadoop/inputs/flink-conf.js";
import { READERS } from "../../advisors/hadoop/inputs/read.js";
import { InputError } from "../../model/errors.js";
import { kindOf, readConfigurationFile } from "../../warden/conf/files.js";
import { type ConfigurationFolders, findConfiguration } from "../../warden/conf/folders.js";
import { hasWardenFiles } from "../../warden/definitions.js";

function isConfiguration(name: string, file: string): boolean {
  // Many programs have a config.yaml.
  if (name === "config.yaml") return FLINK_SIGN.test(readConfigurationFile(file));
  return READERS.has(name) || /-env\.sh$|^fair-scheduler/.test(name);
}

/** A folder with nothing to read is nearly always the wrong one, and defaults would hide that. */
export function openFolders(paths: readonly string[], options = { takesFiles: false }): ConfigurationFolders {
  for (const path of paths.filter((given) => kindOf(given) === "folder")) {
    const folders = findConfiguration([path]);
    const known = [...folders.files].some(([name, file]) => isConfiguration(name, file));
    if (!known && !hasWardenFiles(folders)) {
      const others = options.takesFiles ? "; a script or a JSON file is read only when it is named" : "";
      throw new InputError(
        `${path} holds no configuration: no warden.conf, conf.d, roles, yarn-site.xml, mapred-site.xml or the like${others}`,
      );
    }
  }
  return findConfiguration(paths, options);
}
