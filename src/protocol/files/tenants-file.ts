import { z } from "zod";
import { BadReference, MAX_WORD_LENGTH, previewEnv, storedEnv } from "../../model/env.js";
import { InputError } from "../../model/errors.js";
import { checkSetting, PARAMETERS } from "../../model/parameters.js";
import {
  formatDuration,
  formatSize,
  parseDurationMs,
  parsePositiveMilliCpu,
  parsePositiveSizeMb,
  parseSizeMb,
  parseWholeNumber,
} from "../../model/quantities.js";
import type { Resources } from "../../model/resources.js";
import {
  MAX_UNITS_PER_ZONE,
  NAME_PATTERN,
  NAME_RULE,
  parseSignal,
  type ServiceSpec,
  type TenantSpec,
  variableNamesOf,
  writtenServiceEnv,
} from "../../model/tenant.js";
import { parsedWith, typedBoolean, typedMapping } from "./file-schema.js";
import { FILE_CURES, SERVICE_CURES, TENANT_CURES } from "./tenants-file-cures.js";
import { CORES, DURATION, SIZE, wholeNumberShape } from "./value-shapes.js";

export const MAX_TENANTS_FILE_MB = 16;
const DEFAULT_READY_TIMEOUT = "2m";
const DEFAULT_STOP_TIMEOUT = "30s";
const GIVEN_BY_BALLAST = /^(HOST|PORT|DATA_DIR|MEMORY_MB|HEAP_MB|UNIT_ID|UNIT_INDEX|TASK_ID)$/;

const text = z
  .union([z.string(), z.number(), z.boolean()], {
    error: ({ input }) =>
      input === null ? 'has no value; write "" for empty text' : "expected text; put it in quotes",
  })
  .transform(String)
  .refine((value) => !value.includes("\0"), "holds a NUL character")
  .refine((value) => value.length <= MAX_WORD_LENGTH, `is longer than ${MAX_WORD_LENGTH} characters`);

const nameSchema = text.refine((name) => NAME_PATTERN.test(name), NAME_RULE);
const userSchema = text.refine((name) => /^[\w.][\w.$-]{0,31}$/.test(name), "is not the name of a Unix user");

export const commandSchema = z
  .array(text, {
    error: ({ input }) => {
      if (typeof input !== "string") return undefined;
      if (/^https?:/.test(input)) return 'is a command, not a URL; write [curl, -fsS, "http://${HOST}:${PORT}/..."]';
      return `write it as a list: split the words, like ${asList(input)}`;
    },
  })
  .min(1, "needs at least the program's name")
  .max(4096, "has more than 4096 arguments")
  .refine(([program]) => program !== "", "the program's name is empty");

const PLAIN_WORD = /^[\w./=@+-]+$/;

/** A line that a shell would split, as the list to write instead. */
function asList(line: string): string {
  const words = line.trim().split(/\s+/);
  if (line.length > 200 || /["'`|&;<>*\\\n]|\$(?!\{)|^\w+=/.test(line)) return '[sh, -c, "..."]';
  return `[${words.map((word) => (PLAIN_WORD.test(word) ? word : `"${word}"`)).join(", ")}]`;
}

/** A path may hold a space, so only a bare name is refused. A task is left to fail as under a shell, with 127. */
const serviceCommandSchema = commandSchema.superRefine(([program = "", ...rest], context) => {
  if (!/^[^\s/]+\s+\S/.test(program)) return;
  const cure = `split the words${rest.length === 0 ? `, like ${asList(program)}` : " with commas"}`;
  context.addIssue({
    code: "custom",
    message: `its first entry is taken as one program's name, spaces and all; ${cure}`,
  });
});

export const envSchema = z
  .record(
    z
      .string()
      .regex(/^[A-Za-z_]\w*$/, "is not the name of a variable")
      .refine(
        (name) => !GIVEN_BY_BALLAST.test(name),
        "is set by Ballast; leave it out, and the program finds it there",
      ),
    text,
    {
      error: ({ input }) =>
        Array.isArray(input) ? "is a list; write NAME: value on each line, with no dash" : undefined,
    },
  )
  .refine((env) => Object.keys(env).length <= 1024, "has more than 1024 variables");

/** A list of names, or a single one. */
function listOf(item: z.ZodType<string>): z.ZodType<string[]> {
  const list = z
    .array(item)
    .min(1, "is empty; leave it out instead")
    .refine((names) => new Set(names).size === names.length, "lists a name twice");
  return z
    .preprocess((input) => (typeof input === "string" ? input.split(/\s*[,;]\s*/) : input), list)
    .meta({ type: ["array", "string"] });
}

function positiveDuration(input: string): number {
  const durationMs = parseDurationMs(input);
  if (durationMs === 0 || durationMs > parseDurationMs("1d"))
    throw new InputError(`${input} is outside the range 1ms to 1d`);
  return durationMs;
}

const cores = parsedWith(parsePositiveMilliCpu).meta(CORES);
const memorySize = parsedWith(parsePositiveSizeMb).meta(SIZE);
const diskSize = parsedWith(parseSizeMb).meta(SIZE);
const duration = parsedWith(positiveDuration).meta(DURATION);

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

const portName = text.refine(
  (name) => /^[a-z]\w{0,31}$/.test(name) && name !== "main",
  "expected a lower-case word other than main; Ballast picks the numbers, and gives PORT unasked",
);

const serviceSchema = typedMapping(
  {
    command: serviceCommandSchema.describe(
      "A list of words. ${HOST}, ${PORT}, ${DATA_DIR} and ${MEMORY_MB} are filled in.",
    ),
    memory: memorySize.optional().describe("Its limit. The rest of the unit is for tasks. Default: the whole unit."),
    keepData: typedBoolean.optional().describe("DATA_DIR moves with the unit; false is disposable. Default: true."),
    env: envSchema.optional().describe("Variables. ${PATH}, ${HOST} and one another are filled in; $${ is a plain ${."),
    user: userSchema.optional().describe("Its Unix user. Default: the tenant's."),
    init: serviceCommandSchema.optional().describe("A command, run once on an empty DATA_DIR."),
    ready: serviceCommandSchema.optional().describe("A command that exits 0 once the service can be used."),
    readyTimeout: duration.optional().describe(`How long it may take to be ready. Default: ${DEFAULT_READY_TIMEOUT}.`),
    stop: typedMapping({
      signal: parsedWith(parseSignal).optional().describe("The signal for a clean shutdown. Default: SIGTERM."),
      timeout: duration.optional().describe(`How long that may take. Default: ${DEFAULT_STOP_TIMEOUT}.`),
    })
      .optional()
      .describe("How it is stopped."),
    ports: listOf(portName)
      .refine((names) => names.length <= 32, "has more than 32 ports")
      .optional()
      .describe("Names of further ports: admin is given as PORT_ADMIN."),
  },
  SERVICE_CURES,
).transform(({ memory, keepData = true, env = {}, readyTimeout, stop, ports = [], ...rest }, context): ServiceSpec => {
  const givenNames = variableNamesOf({ ports });
  try {
    previewEnv(env, givenNames);
  } catch (error) {
    if (!(error instanceof BadReference)) throw error;
    context.addIssue({ code: "custom", path: ["env", error.variable], message: error.problem });
  }
  return {
    memoryMb: memory,
    keepData,
    ...storedEnv(env, givenNames),
    readyTimeoutMs: readyTimeout ?? parseDurationMs(DEFAULT_READY_TIMEOUT),
    stop: { signal: stop?.signal ?? "SIGTERM", timeoutMs: stop?.timeout ?? parseDurationMs(DEFAULT_STOP_TIMEOUT) },
    ports,
    ...rest,
  };
});

const parametersSchema = z.record(z.string(), text).transform((typed, context) => {
  const parameters: Record<string, string> = {};
  for (const [typedName, value] of Object.entries(typed)) {
    try {
      const name = checkSetting(typedName, value);
      if (!PARAMETERS[name].perTenant) throw new InputError("is set for the whole cluster, with `ballast set`");
      parameters[name] = value;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      context.addIssue({ code: "custom", path: [typedName], message: error.message.replace(`${typedName}: `, "") });
    }
  }
  return parameters;
});

const OWN_PARAMETERS = Object.entries(PARAMETERS)
  .filter(([, { perTenant }]) => perTenant)
  .map(([name, { about }]) => [name, { type: ["string", "number"], description: about }]);

const tenantSchema = typedMapping(
  {
    unit: unitSchema.optional().describe("What each unit reserves. Only a tenant that exists may leave it out."),
    units: parsedWith((count) => parseWholeNumber(count, 1, MAX_UNITS_PER_ZONE))
      .meta(wholeNumberShape(1, MAX_UNITS_PER_ZONE))
      .optional()
      .describe("How many units in each zone. A server holds at most one. Default: 1."),
    zones: listOf(nameSchema).optional().describe("Default: all."),
    service: serviceSchema.optional().describe("What runs in each unit. Without one, units only hold room for tasks."),
    user: userSchema.optional().describe("The Unix user of its service and tasks. Default: the agent's."),
    parameters: parametersSchema
      .optional()
      .meta({ properties: Object.fromEntries(OWN_PARAMETERS), additionalProperties: false })
      .describe("Its own values of the task parameters."),
    pinned: typedBoolean.optional().describe("No plan moves its units. Default: false."),
    servers: listOf(text).optional().describe("Addresses or labels of the only servers that may hold its units."),
  },
  TENANT_CURES,
).refine(({ unit, service }) => !unit || (service?.memoryMb ?? 0) <= unit.memoryMb, {
  path: ["service", "memory"],
  error: "is more than the unit's memory",
});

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

export const tenantsSchema = z.preprocess(checkListing, z.record(tenantName, tenantSchema)).transform((tenants) =>
  Object.entries(tenants).map(([name, { unit, servers, parameters = {}, pinned = false, ...rest }]): TenantSpec => {
    return { name, size: unit, runsOn: servers, parameters, pinned, ...rest };
  }),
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

function serviceEntry(service: ServiceSpec): object {
  const { command, memoryMb, keepData, env, user, init, ready, readyTimeoutMs, stop, ports } = service;
  return {
    command,
    memory: memoryMb && formatSize(memoryMb),
    keepData,
    env: Object.keys(env).length > 0 ? writtenServiceEnv(service) : undefined,
    user,
    init,
    ready,
    readyTimeout: formatDuration(readyTimeoutMs),
    stop: { signal: stop.signal, timeout: formatDuration(stop.timeoutMs) },
    ports: ports.length > 0 ? ports : undefined,
  };
}

/** The `tenants` of a file that reads back as these specs. */
export function toTenantsEntries(tenants: readonly TenantSpec[]): Record<string, object> {
  const entries = tenants.map(({ name, size, units, zones, service, user, parameters, pinned, runsOn }) => {
    const entry = {
      unit: size && unitEntry(size),
      units,
      zones,
      servers: runsOn,
      pinned: pinned || undefined,
      user,
      parameters: Object.keys(parameters).length > 0 ? parameters : undefined,
      service: service && serviceEntry(service),
    };
    return [name, entry];
  });
  return Object.fromEntries(entries);
}
