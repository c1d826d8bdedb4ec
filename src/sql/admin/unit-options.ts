import { InputError, inputAt } from "../../model/errors.js";
import { parsePositiveMilliCpu, parsePositiveSizeMb } from "../../model/quantities.js";
import { NO_RESOURCES } from "../../model/resources.js";
import type { ConfigRecord, InertOptions } from "../../root/core/state/records.js";
import { SqlError } from "../errors.js";
import type { OptionValue, UnitOptions } from "../syntax/admin-tree.js";

const LEAST_IOPS = 1024n;
const MOST = 2n ** 63n - 1n;
const LOG_DISK_PER_MEMORY = 3;
const COUNTS = ["MAX_IOPS", "MIN_IOPS", "IOPS_WEIGHT", "NET_BANDWIDTH_WEIGHT"] as const;
export const INERT_UNIT_OPTIONS = [...COUNTS, "MAX_NET_BANDWIDTH", "LOG_DISK_SIZE"] as const;

function sizeMb({ text, quoted }: OptionValue): number {
  if (!quoted && !/^\d+$/.test(text)) throw new InputError(`${text} is no whole number of bytes; write it like '1.5G'`);
  const isBare = /^\d+$/.test(text);
  if (isBare && !quoted && Number(text) > 0 && Number(text) < 2 ** 20)
    throw new SqlError("belowMinimum", `a size of ${text} bytes is below the minimum of 1M; write it like '${text}G'`);
  if (isBare && quoted && Number(text) > 2 ** 30)
    throw new InputError(`'${text}' in quotes means mebibytes, over a pebibyte; for bytes, drop the quotes`);
  return parsePositiveSizeMb(isBare ? `${text}${quoted ? "M" : "B"}` : text);
}

function inertOf(given: UnitOptions, before: InertOptions | undefined): InertOptions {
  const options = {
    ...before,
    ...(given.MAX_NET_BANDWIDTH && { MAX_NET_BANDWIDTH: given.MAX_NET_BANDWIDTH.text }),
  } as Record<string, string>;
  for (const name of COUNTS) {
    const text = given[name]?.text;
    if (text === undefined) continue;
    const isIops = name.endsWith("_IOPS");
    if (!/^\d{1,19}$/.test(text) || BigInt(text) > MOST || (isIops && BigInt(text) === 0n))
      throw new InputError(`${name}: ${text} is not a whole number from ${isIops ? LEAST_IOPS : 0} to ${MOST}`);
    if (isIops && BigInt(text) < LEAST_IOPS)
      throw new SqlError("belowMinimum", `${name} is below the minimum of ${LEAST_IOPS}`);
    options[name] = String(BigInt(text));
  }
  const either = options.MAX_IOPS ?? options.MIN_IOPS;
  if (!before && either) Object.assign(options, { MAX_IOPS: either, MIN_IOPS: either, IOPS_WEIGHT: "0", ...options });
  if (BigInt(options.MIN_IOPS ?? MOST) > BigInt(options.MAX_IOPS ?? MOST))
    throw new InputError("MIN_IOPS is above MAX_IOPS");
  return options;
}

/** A new config gets OceanBase's defaults. An existing one changes only in what is named. */
export function configFrom(given: UnitOptions, before?: ConfigRecord): Pick<ConfigRecord, "size" | "options"> {
  const read = (name: keyof UnitOptions, otherwise: number | undefined): number => {
    const value = given[name];
    if (value) return inputAt(name, () => (name.endsWith("CPU") ? parsePositiveMilliCpu(value.text) : sizeMb(value)));
    if (otherwise === undefined) throw new InputError(`${name} is missing`);
    return otherwise;
  };
  const old = before?.size;
  const [maxMilliCpu, memoryMb] = [read("MAX_CPU", old?.maxMilliCpu), read("MEMORY_SIZE", old?.memoryMb)];
  const size = {
    ...(old ?? NO_RESOURCES),
    milliCpu: read("MIN_CPU", old?.milliCpu ?? maxMilliCpu),
    maxMilliCpu,
    memoryMb,
    logDiskMb: read("LOG_DISK_SIZE", old?.logDiskMb ?? LOG_DISK_PER_MEMORY * memoryMb),
    dataDiskMb: read("DATA_DISK_SIZE", old?.dataDiskMb ?? 0),
  };
  return { size, options: inertOf(given, before?.options) };
}
