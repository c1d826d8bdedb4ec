import type { z } from "zod";
import { ALL_RESOURCES, byKey, type Resource } from "../../model/resources.js";
import { parsedWith } from "./file-schema.js";
import { CORES, SIZE } from "./value-shapes.js";

type Amount = z.ZodType<number, string | number>;
type SizeKeys = { [Each in Resource as Each["key"]]: Each["kind"] extends "weighed" ? Amount : z.ZodOptional<Amount> };

/** A key for each resource, for a mapping in a file. With `isPositive`, only the optional resources may be zero. */
export function sizeKeys({ isPositive = false, describe = ({ about }: Resource): string => about } = {}): SizeKeys {
  return byKey(ALL_RESOURCES, (resource) => {
    const { kind, measure, parse, parsePositive } = resource;
    const read = isPositive && (kind === "weighed" || kind === "ceiling") ? parsePositive : parse;
    const amount = parsedWith(read).meta(measure === "cores" ? CORES : SIZE);
    return (kind === "weighed" ? amount : amount.optional()).describe(describe(resource));
  }) as SizeKeys;
}
