import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "../support/cli.js";

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function folderWith(files: Record<string, string | Buffer>) {
  return writeFiles(scratchFolder(), files);
}

/** A site file with one property a line, the first on line 2. */
export function site(properties: Record<string, string | number | boolean>) {
  const lines = Object.entries(properties).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>\n`,
  );
  return `<configuration>\n${lines.join("")}</configuration>\n`;
}
