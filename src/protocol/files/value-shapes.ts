// How values that the model's parsers read look to a JSON Schema, and so to an editor. The parsers have the last word.
import type { z } from "zod";

type Shape = z.core.JSONSchema.BaseSchema;

const AMOUNT = String.raw`(\d+\.?\d*|\.\d+)\s*`;

function textLike(pattern: string): Shape {
  return { type: "string", pattern: String.raw`^\s*(${pattern})\s*$` };
}

/** JSON Schema's patterns have no flag for it. */
function inAnyCase(pattern: string): string {
  return pattern.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
}

export const SIZE: Shape = { anyOf: [textLike(`0|${AMOUNT}(${inAnyCase("b|(k|m|g|t|p)i?b?")})`), { const: 0 }] };
export const DURATION: Shape = { anyOf: [textLike(`${AMOUNT}(${inAnyCase("us|ms|s|m|h|d")})`)] };
export const CORES: Shape = { anyOf: [{ type: "number", minimum: 0 }, textLike(AMOUNT)] };
export const ADDRESS: Shape = { anyOf: [textLike(String.raw`(\[[\da-fA-F:.]+\]|[\w.*-]+):\d{1,5}`)] };
export const SWITCH: Shape = {
  anyOf: [{ type: "boolean" }, { enum: [0, 1] }, textLike(inAnyCase("true|false|yes|no|on|off|0|1"))],
};

export function wholeNumberShape(minimum: number, maximum: number): Shape {
  return { anyOf: [{ type: "integer", minimum, maximum }, textLike(String.raw`\d+`)] };
}

export function oneOfShape(words: readonly string[]): Shape {
  return { anyOf: [{ enum: [...words] }, textLike(inAnyCase(words.join("|")))] };
}
