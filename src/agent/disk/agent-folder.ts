// An agent's data folder: who it is, its tokens, and the orders that it was last given.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { SystemService } from "../../model/budget.js";
import { InputError, OperationError } from "../../model/errors.js";
import type { AgentMemory } from "../core/vocabulary.js";
import { readJson, writeJsonDurably } from "./files.js";

const FORMAT_VERSION = 1;

export interface Identity {
  readonly format: number;
  readonly address: string;
  readonly folderId: string;
  readonly incarnation: number;
}

export async function readIdentity(folder: string): Promise<Identity | undefined> {
  const identity = await readJson<Identity>(join(folder, "agent.json"));
  if (!identity || identity.format <= FORMAT_VERSION) return identity;
  throw new OperationError(
    `${folder} is in format ${identity.format}, and this Ballast reads up to ${FORMAT_VERSION}; use a newer release`,
  );
}

/** Stamps a new folder, and counts this start. */
export async function beginIncarnation(folder: string, address: string): Promise<Identity> {
  const before = await readIdentity(folder);
  if (before && before.address !== address) {
    throw new InputError(
      `${folder} is the data folder of ${before.address}, not of ${address}; give each server its own --data`,
    );
  }
  // The clock keeps it rising even for a folder that was put back from a backup.
  const incarnation = Math.max((before?.incarnation ?? 0) + 1, Math.floor(Date.now() / 1000));
  const identity = { format: FORMAT_VERSION, address, folderId: before?.folderId ?? randomUUID(), incarnation };
  await writeJsonDurably(join(folder, "agent.json"), identity);
  return identity;
}

export function readMemory(folder: string): Promise<AgentMemory | undefined> {
  return readJson(join(folder, "orders.json"));
}

export function writeMemory(folder: string, memory: AgentMemory): Promise<void> {
  return writeJsonDurably(join(folder, "orders.json"), memory);
}

/** The latest first. */
export async function readTokens(folder: string): Promise<string[]> {
  return (await readJson<{ tokens: string[] }>(join(folder, "tokens.json")))?.tokens ?? [];
}

export function writeTokens(folder: string, tokens: readonly string[]): Promise<void> {
  return writeJsonDurably(join(folder, "tokens.json"), { tokens });
}

export function workloadsFolder(folder: string): string {
  return join(folder, "workloads");
}

/** The Warden files that the agent last started with, and the services that they gave. */
export interface SavedConfiguration {
  readonly confFolder: string;
  readonly services: readonly SystemService[];
}

export function readConfiguration(folder: string): Promise<SavedConfiguration | undefined> {
  return readJson(join(folder, "configuration.json"));
}

export function writeConfiguration(folder: string, configuration: SavedConfiguration): Promise<void> {
  return writeJsonDurably(join(folder, "configuration.json"), configuration);
}
