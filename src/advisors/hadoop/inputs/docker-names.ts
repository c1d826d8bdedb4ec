/** The big-data-europe images and their forks write `memory-mb` as `memory___mb`, after one of these. */
const PREFIXES: Readonly<Record<string, string>> = {
  CORE_CONF: "core-site.xml",
  HDFS_CONF: "hdfs-site.xml",
  YARN_CONF: "yarn-site.xml",
  MAPRED_CONF: "mapred-site.xml",
  HIVE_SITE_CONF: "hive-site.xml",
  TEZ_CONF: "tez-site.xml",
  CAPACITY_CONF: "capacity-scheduler.xml",
  CAPACITY_SCHEDULER_CONF: "capacity-scheduler.xml",
};
const ESCAPED = /^([A-Z_]+_CONF)_([a-z]\w*)$/;
/** Apache's own image takes `YARN-SITE.XML_` before the key as it is. */
const PLAIN = /^([A-Z-]+\.(?:XML|CONF))_(\S+)$/;
const SEPARATORS: Readonly<Record<string, string>> = { ___: "-", __: "_", _: "." };

export interface DockerName {
  /** The file that the image writes the key to. */
  readonly section: string;
  readonly key: string;
  readonly escaped: boolean;
}

export function parseDockerName(name: string): DockerName | undefined {
  const [, file, key] = PLAIN.exec(name) ?? [];
  if (file !== undefined && key !== undefined) return { section: file.toLowerCase(), key, escaped: false };
  const [, prefix = "", rest = ""] = ESCAPED.exec(name) ?? [];
  const section = PREFIXES[prefix];
  if (section === undefined) return undefined;
  return { section, key: rest.replace(/_{1,3}/g, (marks) => SEPARATORS[marks] ?? ""), escaped: true };
}

/** Nothing for a file that the original images do not write. */
export function dockerName({ section, key, escaped }: DockerName): string | undefined {
  if (!escaped) return section.endsWith(".xml") ? `${section.toUpperCase()}_${key}` : undefined;
  const prefix = Object.keys(PREFIXES).find((name) => PREFIXES[name] === section && /^(YARN|MAPRED|HIVE)/.test(name));
  return prefix && `${prefix}_${key.replaceAll("_", "__").replaceAll("-", "___").replaceAll(".", "_")}`;
}

/** A key without Docker's spelling. */
export function plainName(written: string): string {
  // Nearly every name starts in lower case, and this is asked very often.
  return written < "a" ? (parseDockerName(written)?.key ?? written) : written;
}
