// OceanBase's statements for resources, tenants, servers, zones and parameters, as they were written.

/** A bare size is in bytes, and a quoted one without a suffix in mebibytes. */
export interface OptionValue {
  readonly text: string;
  readonly quoted: boolean;
}

export const UNIT_OPTIONS = [
  "MAX_CPU",
  "MIN_CPU",
  "MEMORY_SIZE",
  "LOG_DISK_SIZE",
  "DATA_DISK_SIZE",
  "MAX_IOPS",
  "MIN_IOPS",
  "IOPS_WEIGHT",
  "MAX_NET_BANDWIDTH",
  "NET_BANDWIDTH_WEIGHT",
] as const;
export type UnitOptions = Partial<Record<(typeof UNIT_OPTIONS)[number], OptionValue>>;

export interface PoolOptions {
  config?: string;
  unitCount?: number;
  zones?: readonly string[];
  replicaType?: string;
  dropUnits?: readonly number[];
}

export interface TenantOptions {
  pools?: readonly string[];
  zones?: readonly string[];
  /** By their names in upper case. Variables are in lower case. */
  readonly inert: Map<string, string>;
}

export interface ParameterSetting {
  readonly name: string;
  readonly value: string;
  readonly scope?: string | undefined;
  readonly target?: { readonly kind: "SERVER" | "ZONE" | "TENANT"; readonly name: string } | undefined;
}

export type ServerAction = "ADD" | "DELETE" | "CANCEL DELETE" | "START" | "STOP" | "FORCE STOP" | "ISOLATE";
export type ZoneAction = Exclude<ServerAction, "CANCEL DELETE"> | "ALTER";

/** `lenient` is IF EXISTS or IF NOT EXISTS. */
interface Named {
  readonly name: string;
  readonly lenient: boolean;
}

export interface AdminStatements {
  createConfig: Named & { readonly options: UnitOptions };
  alterConfig: { readonly name: string; readonly options: UnitOptions };
  dropConfig: Named;
  createPool: Named & { readonly options: PoolOptions };
  alterPool: { readonly name: string; readonly options: PoolOptions };
  splitPool: { readonly name: string; readonly into: readonly string[]; readonly zones: readonly string[] };
  mergePools: { readonly names: readonly string[]; readonly into: readonly string[] };
  dropPool: Named;
  resizeTenant: { readonly name: string; readonly unitCount: number; readonly dropGroups: readonly number[] };
  createTenant: Named & { readonly options: TenantOptions };
  alterTenant: { readonly name: string; readonly options: TenantOptions };
  renameTenant: { readonly name: string; readonly to: string };
  dropTenant: Named;
  servers: { readonly action: ServerAction; readonly addresses: readonly string[]; readonly zone: string | undefined };
  zone: { readonly action: ZoneAction; readonly name: string; readonly options: Readonly<Record<string, string>> };
  migrate: { readonly unit: number; readonly destination: string };
  cancelMigration: { readonly unit: number };
  setParameters: { readonly settings: readonly ParameterSetting[] };
}

export type AdminStatement = {
  [Kind in keyof AdminStatements]: { readonly kind: Kind } & AdminStatements[Kind];
}[keyof AdminStatements];
