// Columns and sources that several views have.
import { splitAddress } from "../../model/address.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import type { Resources } from "../../model/resources.js";
import type { InertOptions } from "../../root/core/state/records.js";
import type { RootState } from "../../root/core/state/state.js";
import { DOUBLE, INTEGER, TEXT, TIMESTAMP } from "../results.js";
import type { Columns, Definition } from "./view.js";

export const SYS_TENANT_ID = 1;
export const DEFAULT_REGION = "default_region";
const UNLIMITED_IOPS = "9223372036854775807";

/** A disk that no server declares has no size. */
export function bytes(sizeMb: number): number | null {
  return Number.isFinite(sizeMb) ? Math.round(sizeMb * BYTES_PER_MB) : null;
}

export function yesNo(flag: boolean): string {
  return flag ? "YES" : "NO";
}

export function addressColumns<S>(addressOf: (subject: S) => string | undefined, prefix: string = ""): Columns<S> {
  const part = (subject: S): ReturnType<typeof splitAddress> | undefined => {
    const address = addressOf(subject);
    return address === undefined ? undefined : splitAddress(address);
  };
  return {
    [`${prefix}SVR_IP`]: [TEXT, (subject) => part(subject)?.host],
    [`${prefix}SVR_PORT`]: [INTEGER, (subject) => part(subject)?.port],
  };
}

export function dateColumns<S>(recordOf: (subject: S) => { createdAt: number; modifiedAt: number }): Columns<S> {
  return {
    CREATE_TIME: [TIMESTAMP, (subject) => recordOf(subject).createdAt],
    MODIFY_TIME: [TIMESTAMP, (subject) => recordOf(subject).modifiedAt],
  };
}

export interface Sized {
  readonly size: Resources;
  readonly options: InertOptions;
  /** A META row shows no CPU and no IOPS. */
  readonly isMeta?: boolean;
}

export const CPU_COLUMNS: Columns<Sized> = {
  MAX_CPU: [DOUBLE, ({ size, isMeta }) => (isMeta ? null : size.maxMilliCpu / 1000)],
  MIN_CPU: [DOUBLE, ({ size, isMeta }) => (isMeta ? null : size.milliCpu / 1000)],
};

export const IOPS_COLUMNS: Columns<Sized> = {
  MAX_IOPS: [INTEGER, ({ options, isMeta }) => (isMeta ? null : (options.MAX_IOPS ?? UNLIMITED_IOPS))],
  MIN_IOPS: [INTEGER, ({ options, isMeta }) => (isMeta ? null : (options.MIN_IOPS ?? UNLIMITED_IOPS))],
  IOPS_WEIGHT: [
    INTEGER,
    ({ options, size, isMeta }) => (isMeta ? null : (options.IOPS_WEIGHT ?? Math.trunc(size.milliCpu / 1000))),
  ],
};

export const SIZE_COLUMNS: Columns<Sized> = {
  ...CPU_COLUMNS,
  MEMORY_SIZE: [INTEGER, ({ size }) => bytes(size.memoryMb)],
  LOG_DISK_SIZE: [INTEGER, ({ size }) => bytes(size.logDiskMb)],
  ...IOPS_COLUMNS,
};

export const readsLayout: Definition<unknown>["reads"] = (state) => {
  const { units, pools, configs, tenants, services, migrations, copies, holds, servers, zones, parameters } = state;
  return [units, pools, configs, tenants, services, migrations, copies, holds, servers, zones, parameters];
};

export function measuredData(state: RootState): string {
  const usages = state.servers
    .all()
    .flatMap(({ address }) => Object.values(state.presenceOf(address).usage?.units ?? {}));
  return usages.map((usage) => usage.dataMb).join();
}
