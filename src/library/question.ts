import { z } from "zod";
import { CHOSEN_RESOURCES } from "../model/resources.js";
import { isList, type Key, type NameOf, type Typed } from "../planner/questions/typed.js";
import { parseData } from "../protocol/files/document.js";
import { parsedWith, typedMapping } from "../protocol/files/file-schema.js";

export const NEW_UNIT_KEYS: readonly Key[] = [...CHOSEN_RESOURCES.map(({ key }) => key), "zone", "tenant", "runsOn"];

/** Checks only that an argument has these keys, each a value or a list. The planner reads the values. */
export function questionIn(
  argument: string,
  given: unknown,
  keys: readonly (Key | "signal")[],
): Omit<Typed, "goal"> & { readonly signal?: AbortSignal } {
  const shapeOf = (key: Key | "signal"): z.ZodType => {
    if (key === "signal") return z.instanceof(AbortSignal);
    return isList(key) ? z.union([z.string(), z.array(z.string())], "expected a list of texts") : parsedWith(String);
  };
  return parseData(
    argument,
    given,
    typedMapping(Object.fromEntries(keys.map((key) => [key, shapeOf(key).optional()]))),
  );
}

export function namesIn(argument: string): NameOf {
  return (key) => (key === "cluster" ? key : `${argument}.${key}`);
}
