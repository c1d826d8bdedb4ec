import { z } from "zod";
import { formatSize, parsePositiveMilliCpu, parseSizeMb, parseWholeNumber } from "../../model/quantities.js";
import type { Resources } from "../../model/resources.js";
import { MAX_UNITS_PER_ZONE, NAME_PATTERN, NAME_RULE } from "../../model/tenant.js";
import { count, resourcesSchema } from "../model-schemas.js";
import { parsedWith, typedMapping } from "./file-schema.js";
import { fileKeyOf, form, mapping, optional } from "./keys.js";
import { MEMORY, namesLike, text } from "./setting-values.js";
import { SERVICE_KEYS, TENANT_KEYS, type TenantSettings } from "./settings.js";
import { FILE_CURES, tenantCures } from "./tenants-file-cures.js";
import { CORES, SIZE, wholeNumberShape } from "./value-shapes.js";

export const MAX_TENANTS_FILE_MB = 16;

/** One entry of a tenants file. What is absent of its shape stays as it is on a tenant that was made in SQL. */
export interface TenantSpec extends TenantSettings {
  readonly name: string;
  readonly size?: Resources | undefined;
  /** Per zone. */
  readonly units?: number | undefined;
  readonly zones?: readonly string[] | undefined;
}

const cores = parsedWith(parsePositiveMilliCpu).meta(CORES);
const memorySize = MEMORY.typed;
const diskSize = parsedWith(parseSizeMb).meta(SIZE);

const unitSchema = typedMapping({
  cpu: cores.describe("The cores that it reserves, to a thousandth."),
  maxCpu: cores.optional().describe("The most cores that it may use. Default: cpu."),
  memory: memorySize.describe("The memory that it reserves, like 512M or 1.5G."),
  logDisk: diskSize.optional().describe("Log disk to ask for. Default: 0."),
  dataDisk: diskSize.optional().describe("Disk to ask for. Once its data is larger, the measured size counts."),
})
  .refine(({ cpu, maxCpu = cpu }) => maxCpu >= cpu, { path: ["maxCpu"], error: "is under cpu" })
  .transform(({ cpu, maxCpu = cpu, memory, logDisk = 0, dataDisk = 0 }): Resources => {
    return { milliCpu: cpu, maxMilliCpu: maxCpu, memoryMb: memory, logDiskMb: logDisk, dataDiskMb: dataDisk };
  });

const unitCount = parsedWith((typed) => parseWholeNumber(typed, 1, MAX_UNITS_PER_ZONE));
const zoneName = text.refine((name) => NAME_PATTERN.test(name), NAME_RULE);

const tenantEntry = mapping(
  {
    unit: optional(
      form(resourcesSchema, unitSchema, unitEntry),
      "What each unit reserves. Only a tenant that exists may leave it out.",
    ),
    units: optional(
      form(count, unitCount.meta(wholeNumberShape(1, MAX_UNITS_PER_ZONE))),
      "How many units in each zone. A server holds at most one. Default: 1.",
    ),
    zones: optional(namesLike(zoneName), "Default: all."),
    ...TENANT_KEYS,
  },
  tenantCures(Object.keys(SERVICE_KEYS).map(fileKeyOf)),
);

const tenantSchema = tenantEntry.typed.refine(
  ({ unit, service }) => !unit || (service?.memoryMb ?? 0) <= unit.memoryMb,
  {
    path: ["service", "memory"],
    error: "is more than the unit's memory",
  },
);

const tenantName = z
  .string()
  .regex(NAME_PATTERN, NAME_RULE)
  .refine((name) => !/^(sys|all|all_user|all_meta)$/i.test(name), "is a name that SQL reserves")
  .refine((name) => !/^\d+$/.test(name), "would be taken for a unit's id; add a letter");

function checkListing(input: unknown, context: z.RefinementCtx): unknown {
  const refuse = (path: string[], message: string): void => context.addIssue({ code: "custom", path, message });
  if (Array.isArray(input)) refuse([], "is a list; write each tenant as NAME: with its keys beneath, and no dash");
  else if (input instanceof Object) {
    // zod passes over this one key in silence.
    if (Object.hasOwn(input, "__proto__")) refuse(["__proto__"], "is a reserved name");
    for (const [name, entry] of Object.entries(input))
      if (entry === null) refuse([name], "has nothing beneath it; indent its keys further than its name");
  }
  return input;
}

export const tenantsSchema = z
  .preprocess(checkListing, z.record(tenantName, tenantSchema))
  .transform((tenants) =>
    Object.entries(tenants).map(([name, { unit, ...rest }]): TenantSpec => ({ name, size: unit, ...rest })),
  );

export const tenantsFileSchema = typedMapping(
  {
    version: z.literal(1).optional().describe("The version of this format."),
    tenants: tenantsSchema.describe("Each tenant, by name."),
  },
  FILE_CURES,
);

function unitEntry({ milliCpu, maxMilliCpu, memoryMb, logDiskMb, dataDiskMb }: Resources): object {
  return {
    cpu: milliCpu / 1000,
    maxCpu: maxMilliCpu === milliCpu ? undefined : maxMilliCpu / 1000,
    memory: formatSize(memoryMb),
    logDisk: logDiskMb > 0 ? formatSize(logDiskMb) : undefined,
    dataDisk: dataDiskMb > 0 ? formatSize(dataDiskMb) : undefined,
  };
}

/** The `tenants` of a file that reads back as these specs. */
export function toTenantsEntries(tenants: readonly TenantSpec[]): Record<string, unknown> {
  return Object.fromEntries(tenants.map((spec) => [spec.name, tenantEntry.write({ unit: spec.size, ...spec })]));
}
