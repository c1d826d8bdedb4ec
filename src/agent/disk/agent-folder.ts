// An agent's data folder: who it is, its tokens, and the orders that it was last given.
import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { SystemService } from "../../model/budget.js";
import { codeOf, InputError, OperationError } from "../../model/errors.js";
import { FORMAT_VERSION } from "../../model/format.js";
import { assignmentSchema } from "../../protocol/agent/orders.js";
import type { AgentMemory } from "../core/vocabulary.js";
import { type Checked, readChecked, readWithSpare, SPARE_SUFFIX, writeWithSpare } from "./checked-files.js";
import { writeJsonDurably } from "./files.js";
import { upgradeSavedOrders } from "./upgrades/upgrade.js";

const MAX_CLOCK_WAIT_MS = 10_000;
const count = z.int().nonnegative();

export interface Identity {
  readonly format: number;
  readonly address: string;
  readonly folderId: string;
  readonly incarnation: number;
}

const identitySchema = z.union([
  z.object({
    format: z.int().min(1).max(FORMAT_VERSION),
    address: z.string(),
    folderId: z.string().min(1),
    incarnation: count,
  }),
  z.object({ format: z.int().gt(FORMAT_VERSION) }),
]);

function checkedIdentity(folder: string): Promise<Checked<Identity>> {
  return readWithSpare(join(folder, "agent.json"), identitySchema);
}

export async function readIdentity(folder: string): Promise<Identity | undefined> {
  const identity = (await checkedIdentity(folder)).value;
  if (!identity || identity.format <= FORMAT_VERSION) return identity;
  throw new OperationError(
    `${folder} is in format ${identity.format}, and this Ballast reads up to ${FORMAT_VERSION}; use a newer release`,
  );
}

/** Stamps a new folder, and counts this start. */
export async function beginIncarnation(folder: string, address: string): Promise<Identity> {
  const path = join(folder, "agent.json");
  const spare = (await readChecked<Identity>(path + SPARE_SUFFIX, identitySchema)).value;
  const before = (await readIdentity(folder)) ?? (spare?.address === address ? spare : undefined);
  if (before && before.address !== address) {
    throw new InputError(
      `${folder} is the data folder of ${before.address}, not of ${address}; give each server its own --data`,
    );
  }
  // A token speaks for one folder's id, so under a new id the agent has to join again.
  if (!before) for (const suffix of ["", SPARE_SUFFIX]) await rm(join(folder, `tokens.json${suffix}`), { force: true });
  // The clock keeps it rising even for a folder that was put back from a backup.
  const incarnation = Math.max((before?.incarnation ?? 0) + 1, Math.floor(Date.now() / 1000));
  const identity = { format: FORMAT_VERSION, address, folderId: before?.folderId ?? randomUUID(), incarnation };
  await writeWithSpare(path, identity).catch((error) => {
    if (!before || !["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "")) throw error;
    // On a full disk, only the clock keeps the next start's number above this one.
    return sleep(Math.min(MAX_CLOCK_WAIT_MS, Math.max(0, (incarnation + 1) * 1000 - Date.now())));
  });
  return identity;
}

const memorySchema = z
  .object({
    clusterId: z.string(),
    epoch: count,
    version: count,
    settings: z.looseObject({}),
    units: z.array(
      z.object({ order: z.unknown(), listed: z.boolean(), readyWorkloadId: z.string().optional(), restarts: count }),
    ),
    tasks: z.unknown(),
  })
  .transform(({ settings, units, tasks }): unknown => ({ ...settings, units: units.map(({ order }) => order), tasks }))
  .pipe(assignmentSchema);

function checkedMemory(folder: string): Promise<Checked<AgentMemory>> {
  return readChecked(join(folder, "orders.json"), memorySchema, upgradeSavedOrders);
}

export async function readMemory(folder: string): Promise<AgentMemory | undefined> {
  return (await checkedMemory(folder)).value;
}

export function writeMemory(folder: string, memory: AgentMemory): Promise<void> {
  return writeJsonDurably(join(folder, "orders.json"), { format: FORMAT_VERSION, ...memory });
}

/** Each must be fit to stand in a header. */
const tokensSchema = z.object({ tokens: z.array(z.string().regex(/^[!-~]+$/)).min(1) });

function checkedTokens(folder: string): Promise<Checked<{ tokens: string[] }>> {
  return readWithSpare(join(folder, "tokens.json"), tokensSchema);
}

/** The latest first. */
export async function readTokens(folder: string): Promise<string[]> {
  return (await checkedTokens(folder)).value?.tokens ?? [];
}

export function writeTokens(folder: string, tokens: readonly string[]): Promise<void> {
  return writeWithSpare(join(folder, "tokens.json"), { tokens });
}

export function workloadsFolder(folder: string): string {
  return join(folder, "workloads");
}

/** The Warden files that the agent last started with, and the services that they gave. */
export interface SavedConfiguration {
  readonly confFolder: string;
  readonly services: readonly SystemService[];
}

const configurationSchema = z.object({
  confFolder: z.string().startsWith("/"),
  services: z.array(z.object({ name: z.string(), memoryMb: z.number() })),
});

function checkedConfiguration(folder: string): Promise<Checked<SavedConfiguration>> {
  return readWithSpare(join(folder, "configuration.json"), configurationSchema);
}

export async function readConfiguration(folder: string): Promise<SavedConfiguration | undefined> {
  return (await checkedConfiguration(folder)).value;
}

export function writeConfiguration(folder: string, configuration: SavedConfiguration): Promise<void> {
  return writeWithSpare(join(folder, "configuration.json"), configuration);
}

const FILES = {
  "agent.json": {
    check: checkedIdentity,
    ifLost:
      "the agent joins under a new id once its server is inactive, which ends its tasks and keeps its units; give it a token from `ballast token create NAME --server ADDRESS` in BALLAST_TOKEN",
  },
  "orders.json": {
    check: checkedMemory,
    ifLost: "the agent gets its orders again from the root service; until then, no tenant's stop rule is known",
  },
  "tokens.json": {
    check: checkedTokens,
    ifLost:
      "the agent joins again; away from the root service, give it a token from `ballast token create NAME --scope join` in BALLAST_TOKEN",
  },
  "configuration.json": {
    check: checkedConfiguration,
    ifLost: "the last --conf is not known; give it again, or delete the file if there is to be none",
  },
};

export interface Damage {
  readonly file: keyof typeof FILES;
  /** No spare stands in for it. */
  readonly lost: boolean;
  /** What follows from it, and the cure. */
  readonly message: string;
}

/** Only reads. */
export async function damageIn(folder: string): Promise<Damage[]> {
  const found: Damage[] = [];
  for (const file of Object.keys(FILES) as Damage["file"][]) {
    const { damaged, value } = await FILES[file].check(folder);
    const outcome = value ? "the agent rebuilds it from its spare copy as it starts" : FILES[file].ifLost;
    if (damaged) found.push({ file, lost: !value, message: `${join(folder, file)} is damaged, so ${outcome}` });
  }
  return found;
}
