import { basename } from "node:path";
import { groupBy } from "remeda";
import { InputError } from "../../../model/errors.js";
import { readConfigurationFile } from "../../../warden/conf/files.js";
import { readProperties } from "../../../warden/conf/properties.js";
import { readSiteFile, type SiteSetting } from "../site-file.js";
import { isMemoryKey } from "../yarn/defaults.js";
import { currentName, FLINK_FILE, familyOf, SETTING_FILES, SPARK_FILE, SPARK_SCRIPT } from "../yarn/keys.js";
import { readClusterDocument } from "./cluster-document.js";
import { readDockerEnv } from "./docker-env.js";
import { FLINK_SIGN, readFlinkLines, readFlinkTree } from "./flink-conf.js";
import type { Input } from "./input.js";
import { LAUNCHER_SIGN, readSparkScript, readSubmitScript } from "./spark-submit.js";
import { readTree } from "./tree.js";

/** Gives nothing for a file that is not of its form. */
type Reader = (file: string, text: string) => readonly Input[];

const FORMS =
  "site files, Spark's or Flink's configuration, EMR classifications, an Ambari blueprint, a Docker environment file, or a script with spark-submit";

function siteReader(name: string): Reader {
  return (file) => {
    const { settings, findings } = readSiteFile(file);
    return [{ sections: [{ name, settings }], findings }];
  };
}

const readDocker: Reader = (file, text) => [readDockerEnv(file, text) ?? []].flat();

const readFlinkYaml: Reader = (file, text) =>
  FLINK_SIGN.test(text) ? [readFlinkTree(file, readTree(file, text))] : [];

/** The files that are known by name, in the order of reading. Flink reads config.yaml only without flink-conf.yaml. */
export const READERS = new Map<string, Reader>([
  ...SETTING_FILES.filter((name) => name.endsWith(".xml")).map((name) => [name, siteReader(name)] as const),
  [SPARK_SCRIPT, (file, text) => [readSparkScript(file, text)]],
  [SPARK_FILE, (file, text) => [{ sections: [{ name: SPARK_FILE, settings: readProperties(file, text) }] }]],
  ["config.yaml", readFlinkYaml],
  [FLINK_FILE, (file, text) => [readFlinkLines(file, text)]],
  ["hadoop.env", readDocker],
]);

/** Settings in a file whose name does not say where they belong. Each is taken to go where it is read. */
function loose(settings: readonly SiteSetting[]): Input[] {
  if (!settings.some(({ key }) => isMemoryKey(key))) return [];
  const byHome = groupBy(
    settings.map((setting) => ({ ...setting, overlay: true })),
    ({ key }) => familyOf(currentName(key)).home,
  );
  return [
    { sections: Object.entries(byHome).map(([name, list]) => ({ name, settings: list })), spell: (_, key) => key },
  ];
}

/** For any other file that is named. The first to find something has it. */
const BY_CONTENT: readonly Reader[] = [
  (file, text) => {
    if (!/^\s*</.test(text)) return [];
    const { settings, findings } = readSiteFile(file);
    return loose(settings).map((input) => ({ ...input, findings }));
  },
  (file, text) =>
    /\.(json|ya?ml)$/i.test(file) || /^\s*(\[\s*\{|\{\s*["'])/.test(text)
      ? readClusterDocument(file, text, readTree(file, text))
      : [],
  (file, text) => (/\.ya?ml$/i.test(file) ? readFlinkYaml(file, text) : readDocker(file, text)),
  (file, text) => (LAUNCHER_SIGN.test(text.replace(/^\s*(#|spark\.).*/gm, "")) ? readSubmitScript(file, text) : []),
  (file, text) => loose(readProperties(file, text).filter(({ key }) => key.includes("."))),
];

/** A copy such as `yarn-site.prod.xml` or `mapred-site.xml.j2` is read as the file that it is named after. */
function namesakeOf(file: string): Reader[] {
  const name = basename(file).toLowerCase();
  const known = SETTING_FILES.find((own) => own.split(".").every((part) => name.includes(part)));
  return [READERS.get(known ?? "") ?? []].flat();
}

/** A file of any form that `yarn check` takes. */
export function readNamedFile(file: string): readonly Input[] {
  const text = readConfigurationFile(file);
  for (const read of [...namesakeOf(file), ...BY_CONTENT]) {
    const inputs = read(file, text);
    if (inputs.length > 0) return inputs;
  }
  throw new InputError(`${file} holds no setting of YARN or of its jobs; give ${FORMS}`);
}
