import properties from "dot-properties";
import { lineFinder, readConfigurationFile } from "./files.js";
import type { Setting } from "./finding.js";

/** Every definition in a Java properties file, in order, with its value trimmed. */
export function readProperties(file: string, text: string = readConfigurationFile(file)): Setting[] {
  const lineAt = lineFinder(text);
  return properties
    .parseLines(text, true)
    .flatMap((node) =>
      node instanceof properties.Pair
        ? [{ key: node.key, value: node.value.trim(), file, line: lineAt(node.range[0]) }]
        : [],
    );
}
