import { Option } from "commander";
import { parsePositiveSizeMb } from "../../model/quantities.js";
import { parsed } from "../options.js";

export function memoryOption(description: string): Option {
  return new Option("--memory <size>", description).argParser(parsed("--memory", parsePositiveSizeMb));
}

export function servicesOption(description: string): Option {
  return new Option("--services <a,b,c>", description).argParser((text: string, earlier: string[] = []) => [
    ...earlier,
    ...text.split(/[\s,;]+/).filter((name) => name !== ""),
  ]);
}

export const HTML_OPTION = [
  "--html <file>",
  "also write one self-contained page, with the node drawn as nested bars",
] as const;
