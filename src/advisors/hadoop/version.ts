import { resolve } from "node:path";
import { InputError } from "../../model/errors.js";
import { type Setting, shortPlaceText } from "../../warden/conf/finding.js";
import type { ConfigurationFolders } from "../../warden/conf/folders.js";

export interface HadoopVersion {
  readonly major: 2 | 3;
  readonly minor?: number;
  /** MapR has defaults of its own. */
  readonly mapr: boolean;
  /** `Hadoop 3.3`, `MapR (Hadoop 2)`. */
  readonly name: string;
  /** How it is known. */
  readonly basis: string;
  /** Nothing pointed to it. */
  readonly assumed?: boolean;
}

export interface StatedVersion {
  readonly major?: 2 | 3;
  readonly minor?: number;
  readonly mapr?: boolean;
}

const VERSION_IN_PATH = /hadoop[a-z-]{0,20}?[-_/]?([23])\.(\d{1,2})\.\d/i;
const KEYS_OF_3 =
  /^yarn\.(resource-types|service\.|nodemanager\.(resource-plugins|resource\.memory\.en|elastic-memory))|^yarn\.timeline-service\.(reader|hbase)/;
const SIGNS_OF_2 = /^mapreduce\.shuffle$|\$HADOOP_YARN_HOME\/\*|\$YARN_HOME\/\*|\$\{hdp\.version\}/;

export function parseHadoopVersion(text: string): StatedVersion {
  if (/^mapr[- ]?[\d.]*$/i.test(text.trim())) return { mapr: true };
  const [, major, minor] = /^(?:hadoop-|v)?([23])(?:\.(?:(\d+)|x)(?:[.-].*)?)?$/i.exec(text.trim()) ?? [];
  if (major === undefined)
    throw new InputError(`"${text}" is not a version with YARN; write it like 2.7, 3.3.6 or mapr`);
  return { major: major === "2" ? 2 : 3, minor: minor === undefined ? undefined : Number(minor) };
}

export type Clue = Pick<HadoopVersion, "major" | "minor" | "basis">;

function clueOf([, major, minor]: RegExpMatchArray, basis: string): Clue {
  return { major: major === "2" ? 2 : 3, minor: Number(minor), basis };
}

function findClue(folders: ConfigurationFolders, settings: readonly Setting[]): Clue | undefined {
  const site =
    folders.files.get("yarn-site.xml") ?? folders.files.get("mapred-site.xml") ?? folders.files.get("yarn-env.sh");
  const named = site === undefined ? null : VERSION_IN_PATH.exec(resolve(site));
  if (named) return clueOf(named, "guessed from the folder's name");
  for (const setting of settings) {
    const match = VERSION_IN_PATH.exec(setting.value);
    if (match) return clueOf(match, `guessed from a path at ${shortPlaceText(setting)}`);
  }
  const newer = settings.find(
    ({ key, value }) =>
      KEYS_OF_3.test(key) ||
      (/[._]env$/.test(key) && value.includes("HADOOP_MAPRED_HOME=")) ||
      (key.endsWith("capacity") && /^\[memory=|\dw$/.test(value.trim())),
  );
  if (newer) return { major: 3, basis: `guessed from ${newer.key} at ${shortPlaceText(newer)}` };
  if (folders.files.has("workers")) return { major: 3, basis: "guessed from the workers file" };
  if (folders.files.has("slaves")) return { major: 2, basis: "guessed from the slaves file" };
  const older = settings.find(({ value }) => SIGNS_OF_2.test(value));
  return older && { major: 2, basis: `guessed from ${older.key} at ${shortPlaceText(older)}` };
}

/** `warden`: Warden's files or a list of MapR services were given. `release`: what an EMR or Ambari file names. */
export function decideVersion(
  folders: ConfigurationFolders,
  settings: readonly Setting[],
  warden: boolean,
  stated: StatedVersion = {},
  release?: Clue,
): HadoopVersion {
  const mention = stated.major ? undefined : settings.find(({ value }) => /maprfs:|com\.mapr\.|\/mapr\//.test(value));
  const mapr = stated.mapr === true || warden || mention !== undefined;
  const clue = stated.major
    ? { major: stated.major, minor: stated.minor, basis: "from --hadoop" }
    : (release ?? findClue(folders, settings));
  const { major, minor } = clue ?? { major: mapr ? (2 as const) : (3 as const), minor: undefined };
  const hadoop = `Hadoop ${major}.${minor ?? "x"}`;
  if (!mapr)
    return {
      major,
      minor,
      mapr,
      name: hadoop,
      basis: clue?.basis ?? "assumed, as nothing in the files tells",
      assumed: !clue,
    };
  const sign = warden || !mention ? "from Warden's services" : `guessed from ${shortPlaceText(mention)}`;
  return { major, minor, mapr, name: `MapR (${hadoop})`, basis: stated.mapr ? "from --hadoop" : sign };
}
