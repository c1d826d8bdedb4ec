import type { Sourced } from "../../../../warden/conf/finding.js";
import type { Configuration } from "../configuration.js";
import { DECIMAL, type Format, INTEGER, RESOURCE } from "../formats.js";
import { CAPACITY_FILE } from "../keys.js";
import type { Amount } from "./amount.js";

export const PREFIX = "yarn.scheduler.capacity";

/** A `vector` mixes the other three, which only Hadoop 3.4's newer queue mode allows. */
export type Share =
  | { readonly mode: "percent" | "weight"; readonly figure: number }
  | { readonly mode: "absolute"; readonly amount: Amount }
  | { readonly mode: "vector" };

/** One queue as the files define it. */
export interface CapacityQueue {
  readonly path: string;
  readonly names: Sourced<string>;
  readonly children: readonly CapacityQueue[];
  readonly capacity: Sourced<Share>;
  readonly most?: Sourced<Share>;
  readonly maximumMb?: Sourced<number>;
  readonly maximumVcores?: Sourced<number>;
  readonly state?: Sourced<string>;
}

/** As in `memory=10Gi,vcores=4`. */
function parseAmount(text: string): Partial<Amount> | undefined {
  const pairs = new Map(text.split(",").map((pair) => [pair.split("=")[0]?.trim(), pair.split("=")[1]?.trim() ?? ""]));
  const [memory, vcores] = [pairs.get("memory") ?? pairs.get("memory-mb"), pairs.get("vcores")];
  const amount = {
    mb: memory === undefined ? undefined : RESOURCE.parse(memory),
    vcores: vcores ? Number(vcores) : undefined,
  };
  const isBad = (memory !== undefined && amount.mb === undefined) || Number.isNaN(amount.vcores);
  return isBad || (memory ?? vcores) === undefined ? undefined : amount;
}

function parseShare(text: string, isMaximum: boolean): Share | undefined {
  const inner = /^\[(.*)\]$/s.exec(text)?.[1];
  if (inner !== undefined) {
    const amount = parseAmount(inner);
    if (amount) return { mode: "absolute", amount: { mb: amount.mb ?? 0, vcores: amount.vcores ?? 0 } };
    return /\d[%w]/.test(inner) ? { mode: "vector" } : undefined;
  }
  const weight = !isMaximum && text.endsWith("w");
  const figure = DECIMAL.parse(weight ? text.slice(0, -1) : text);
  if (isMaximum && figure === -1) return { mode: "percent", figure: 100 };
  if (figure === undefined || figure < 0 || figure > (weight ? 10_000 : 100)) return undefined;
  return { mode: weight ? "weight" : "percent", figure };
}

function shareFormat(isMaximum: boolean): Format<Share> {
  return {
    expected: `a number from 0 to 100${isMaximum ? "" : ", a weight such as 2w,"} or sizes such as [memory=8192,vcores=4]`,
    parse: (text) => parseShare(text, isMaximum),
    mend: (text) => text.replace(/\s*%$/, "").replace(",", "."),
  };
}

const [CAPACITY, MAXIMUM_CAPACITY] = [shareFormat(false), shareFormat(true)];
const ALLOCATION: Format<Partial<Amount>> = { expected: "like memory=8Gi,vcores=4", parse: parseAmount };
const STATE: Format<string> = {
  expected: "RUNNING or STOPPED",
  parse: (text) => (/^(running|stopped)$/i.test(text) ? text.toUpperCase() : undefined),
};

/** Whether the input holds all of capacity-scheduler.xml. If not, its keys are written over the file that Hadoop ships. */
export function isWholeFile({ installation }: Configuration): boolean {
  const settings = installation.settings.get(CAPACITY_FILE);
  const home = installation.homes.get(CAPACITY_FILE);
  return settings !== undefined && ((home !== undefined && !home.spell) || settings.some(({ overlay }) => !overlay));
}

function containerLimits(
  configuration: Configuration,
  path: string,
): Pick<CapacityQueue, "maximumMb" | "maximumVcores"> {
  const both = configuration.optional(`${PREFIX}.${path}.maximum-allocation`, ALLOCATION);
  const limit = (figure: keyof Amount): Sourced<number> | undefined => {
    const value = both?.value[figure];
    if (both) return value === undefined ? undefined : { ...both, value };
    const own = configuration.optional(`${PREFIX}.${path}.maximum-allocation-${figure}`, INTEGER);
    return own?.value === -1 ? undefined : own;
  };
  return { maximumMb: limit("mb"), maximumVcores: limit("vcores") };
}

export function readCapacityTree(configuration: Configuration): CapacityQueue {
  const stock = !isWholeFile(configuration);
  const visit = (path: string): CapacityQueue => {
    const key = (suffix: string): string => `${PREFIX}.${path}.${suffix}`;
    const written = configuration.text(key("queues"));
    const names = path === "root" && stock && !written.at ? { ...written, value: "default" } : written;
    const whole = path === "root" || (path === "root.default" && stock);
    const unset: Sourced<Share> = {
      value: { mode: "percent", figure: whole ? 100 : 0 },
      key: key("capacity"),
      source: "default",
      assumed: path !== "root" && configuration.winner(key("capacity")) !== undefined,
    };
    const children = new Set(names.value.split(",").map((name) => name.trim()));
    children.delete("");
    return {
      path,
      names,
      children: [...children].map((name) => visit(`${path}.${name}`)),
      capacity: (path === "root" ? undefined : configuration.optional(key("capacity"), CAPACITY)) ?? unset,
      most: configuration.optional(key("maximum-capacity"), MAXIMUM_CAPACITY),
      ...containerLimits(configuration, path),
      state: configuration.optional(key("state"), STATE),
    };
  };
  return visit("root");
}
