import type { Finding, Place, Sourced } from "../../../warden/conf/finding.js";
import type { SiteSetting } from "../site-file.js";
import type { Clue } from "../version.js";

/** Settings that end up in one of the files that Hadoop, Spark or Flink read. */
export interface Section {
  /** That file's name, such as `yarn-site.xml`. */
  readonly name: string;
  readonly settings: readonly SiteSetting[];
}

/** One spark-submit command. */
export interface Job extends Required<Place> {
  readonly lastLine: number;
  /** Weakest first. */
  readonly settings: readonly SiteSetting[];
  /** Nothing where the application is not known. */
  readonly python?: boolean;
  /** It names a properties file of its own, and so does not read spark-defaults.conf. */
  readonly skipsDefaults?: boolean;
}

/** What one given file holds. */
export interface Input {
  readonly sections?: readonly Section[];
  readonly jobs?: readonly Job[];
  /** What writes these sections over files of its own. */
  readonly platform?: "EMR" | "Ambari" | "Docker";
  /** The name under which this file would hold a key of that section. Nothing where it cannot. */
  spell?(section: string, key: string): string | undefined;
  readonly release?: Clue;
  readonly nodes?: Sourced<number>;
  readonly findings?: readonly Finding[];
  /** What it refers to that could not be read, each to follow "not known:". */
  readonly unknown?: readonly string[];
}
