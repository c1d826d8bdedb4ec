import type { ConfigurationFolders } from "../../hadoop/folders.js";
import { findConfiguration } from "../../hadoop/folders.js";
import { hasWardenFiles } from "../../hadoop/warden/definitions.js";
import { SETTING_FILES } from "../../hadoop/yarn/keys.js";
import { InputError } from "../../model/errors.js";

/** A folder with nothing to read is nearly always the wrong one, and defaults would hide that. */
export function openFolders(paths: readonly string[]): ConfigurationFolders {
  for (const path of paths) {
    const folders = findConfiguration([path]);
    const known = [...folders.files.keys()].some(
      (name) => SETTING_FILES.includes(name) || /-env\.sh$|^fair-scheduler/.test(name),
    );
    if (!known && !hasWardenFiles(folders)) {
      throw new InputError(
        `${path} holds no configuration: no warden.conf, conf.d, roles, yarn-site.xml, mapred-site.xml or the like`,
      );
    }
  }
  return findConfiguration(paths);
}
