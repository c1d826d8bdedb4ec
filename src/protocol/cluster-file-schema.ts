import { z } from "zod";
import { parseAddress } from "../model/address.js";
import { type Owner, SERVER_STATUSES, type ServerStatus } from "../model/cluster.js";
import { InputError } from "../model/errors.js";
import { parseTolerance } from "../model/plan.js";
import { parseMilliCpu, parseSizeMb, parseWholeNumber } from "../model/quantities.js";
import { parsedWith, typedBoolean, typedMapping } from "./file-schema.js";

const MAX_NAME_LENGTH = 256;

function parseName(text: string): string {
  const name = text.trim();
  if (name === "") throw new InputError("is empty");
  if (name.length > MAX_NAME_LENGTH) throw new InputError(`is longer than ${MAX_NAME_LENGTH} characters`);
  return name;
}

function parseStatus(text: string): ServerStatus {
  const status = SERVER_STATUSES.find((known) => known === text.trim().toLowerCase());
  if (!status) throw new InputError(`"${text}" is not one of ${SERVER_STATUSES.join(", ")}`);
  return status;
}

function parseOwner(text: string): Owner {
  if (/^(tenant .|pool .|unit \d+$)/.test(text)) return text as Owner;
  throw new InputError(`"${text}" is not an owner; write it like "tenant acme" or "pool spare"`);
}

function parseVersion(text: string): 1 {
  if (text.trim() !== "1") throw new InputError(`this Ballast reads version 1, not ${text}`);
  return 1;
}

const name = parsedWith(parseName);
const address = parsedWith(parseAddress);
const cores = parsedWith(parseMilliCpu);
const size = parsedWith(parseSizeMb);
const extras = { maxCpu: cores.optional(), logDisk: size.optional(), dataDisk: size.optional() };

const serverSchema = typedMapping({
  address,
  zone: name,
  cpu: cores,
  memory: size,
  ...extras,
  status: parsedWith(parseStatus).optional(),
  labels: z.array(name).optional(),
  reserved: typedMapping({ cpu: cores.optional(), memory: size.optional(), ...extras }).optional(),
  reservedFor: z.array(parsedWith(parseOwner)).optional(),
});

const unitSchema = typedMapping({
  id: parsedWith((text) => parseWholeNumber(text, 0, Number.MAX_SAFE_INTEGER)),
  tenant: name.optional(),
  pool: name.optional(),
  server: address,
  migratingTo: address.optional(),
  cpu: cores,
  memory: size,
  ...extras,
  pinned: typedBoolean.optional(),
  keepData: typedBoolean.optional(),
  runsOn: z.array(name).optional(),
});

function limitedList<T>(entry: z.ZodType<T>, limit: number): z.ZodType<T[]> {
  return z.array(z.unknown()).max(limit, `has more than the limit of ${limit} entries`).pipe(z.array(entry));
}

export const clusterFileSchema = typedMapping({
  version: parsedWith(parseVersion).optional(),
  parameters: typedMapping({
    server_balance_cpu_mem_tolerance_percent: parsedWith(parseTolerance).optional(),
    resource_hard_limit: parsedWith((text) => parseWholeNumber(text, 100, 10_000)).optional(),
  }).optional(),
  servers: limitedList(serverSchema, 100_000).optional(),
  units: limitedList(unitSchema, 1_000_000).optional(),
});

/** One file, with quantities as integers, before its entries are checked against each other. */
export type ClusterEntries = z.output<typeof clusterFileSchema>;
export type ServerEntry = z.output<typeof serverSchema>;
export type UnitEntry = z.output<typeof unitSchema>;
