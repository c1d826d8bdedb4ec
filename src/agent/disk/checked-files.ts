// The agent's own small files. Whatever has become of one, the agent must start, since it is what enforces limits.
import { readFile } from "node:fs/promises";
import { identity } from "remeda";
import type { z } from "zod";
import { codeOf, messageOf, OperationError } from "../../model/errors.js";
import { writeJsonDurably } from "./files.js";

export const SPARE_SUFFIX = ".spare";

export interface Checked<Value> {
  readonly value: Value | undefined;
  /** The file is there, and is not what Ballast wrote. A `value` is then its spare's. */
  readonly damaged: boolean;
}

/** The schema only checks: keys that it does not know are kept. */
export async function readChecked<Value>(
  path: string,
  schema: z.ZodType,
  upgrade: (stored: object) => unknown = identity(),
): Promise<Checked<Value>> {
  const text = await readFile(path, "utf8").catch((error) => {
    if (codeOf(error) !== "ENOENT") throw new OperationError(`cannot read ${path}: ${messageOf(error)}`);
  });
  if (text === undefined) return { value: undefined, damaged: false };
  try {
    const value = upgrade(JSON.parse(text)) as Value;
    schema.parse(value);
    return { value, damaged: false };
  } catch {
    return { value: undefined, damaged: true };
  }
}

/** A file that is absent stays so: somebody may have meant that. */
export async function readWithSpare<Value>(path: string, schema: z.ZodType): Promise<Checked<Value>> {
  const checked = await readChecked<Value>(path, schema);
  return checked.damaged ? { ...(await readChecked<Value>(path + SPARE_SUFFIX, schema)), damaged: true } : checked;
}

/** For what nobody else can give back. Having no room for the spare holds nothing up. */
export async function writeWithSpare(path: string, value: unknown): Promise<void> {
  await writeJsonDurably(path, value);
  await writeJsonDurably(path + SPARE_SUFFIX, value).catch(() => undefined);
}
