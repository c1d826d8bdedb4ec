import { InputError, inputAt } from "../model/errors.js";
import { parseSizeMb, parseWholeNumber } from "../model/quantities.js";
import { type Finding, placeholderIn, placeText, type Setting, unfilledTemplate } from "./conf/finding.js";

const MAX_MB = 2 ** 31 - 1;

/** Reads a setting if it is there. An unfilled template becomes a finding; any other bad value stops the reading. */
export function readValue<T>(
  setting: Setting | undefined,
  parse: (text: string) => T,
  findings: Finding[],
): T | undefined {
  if (setting === undefined || setting.value === "") return undefined;
  const placeholder = placeholderIn(setting.value);
  if (placeholder !== undefined) {
    findings.push(unfilledTemplate(setting, placeholder));
    return undefined;
  }
  return inputAt(`${placeText(setting)}: ${setting.key}`, () => {
    if (/\s#/.test(setting.value))
      throw new InputError("a comment after a value is part of it; give it a line of its own");
    if (/\s\S+=/.test(setting.value))
      throw new InputError("the line holds several settings; give each a line of its own");
    return parse(setting.value);
  });
}

export function parseMegabytes(text: string): number {
  if (/^[\d.]+\s*[kmgt]i?b?$/i.test(text)) {
    throw new InputError(`Warden takes a bare number of megabytes; write ${parseSizeMb(text)} for ${text}`);
  }
  return parseWholeNumber(text, 0, MAX_MB);
}

export function parsePercent(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text) || Number(text) > 100) {
    throw new InputError(`"${text}" is not a bare number from 0 to 100, such as 8 or 2.5`);
  }
  return Number(text);
}
