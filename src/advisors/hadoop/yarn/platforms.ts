import type { Input } from "../inputs/input.js";
import { KEY } from "./keys.js";

/** How a platform fills in what its users leave out. */
interface Platform {
  /** Keys whose values it works out from the machines, so that no file tells them. */
  readonly decides: RegExp;
  /** Its own defaults, where they are not Apache's. */
  readonly defaults: Readonly<Record<string, string>>;
}

const LIMITS = "yarn\\.(nodemanager\\.resource\\.(memory-mb|cpu-vcores)|scheduler\\.maximum-allocation-(mb|vcores))";
const EMR_JOBS = [
  "mapreduce\\.(map|reduce)\\.(memory\\.mb|java\\.opts)",
  "yarn\\.app\\.mapreduce\\.am\\.(resource\\.mb|command-opts)",
  "spark\\.executor\\.(memory|cores)",
  "tez\\.(am|task)\\.resource\\.memory\\.mb",
];

export const PLATFORMS: Readonly<Record<NonNullable<Input["platform"]>, Platform>> = {
  EMR: {
    decides: new RegExp(`^(${[LIMITS, ...EMR_JOBS].join("|")})$`),
    defaults: {
      [KEY.minimum]: "32",
      [KEY.virtualRatio]: "5",
      "spark.driver.memory": "2048m",
      "spark.executor.memoryOverheadFactor": "0.1875",
    },
  },
  Ambari: { decides: new RegExp(`^${LIMITS}$`), defaults: {} },
  Docker: { decides: /^$/, defaults: {} },
};
