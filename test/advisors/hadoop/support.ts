import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { groupBy, mapValues } from "remeda";
import { parseHadoopVersion } from "../../../src/advisors/hadoop/version.js";
import { checkYarn } from "../../../src/advisors/hadoop/yarn/check.js";
import { readInstallation } from "../../../src/advisors/hadoop/yarn/installation.js";
import { currentName, familyOf } from "../../../src/advisors/hadoop/yarn/keys.js";
import { findConfiguration } from "../../../src/warden/conf/folders.js";
import { scratchFolder } from "../../support/cli.js";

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

/** `yarn check` without the process around it. It is given the folder, or the `paths` in it. */
export function checkFolder(
  folder: string,
  { hadoop = undefined as string | undefined, paths = ["."], ...options } = {},
) {
  const given = findConfiguration(
    paths.map((path) => join(folder, path)),
    { takesFiles: true },
  );
  const version = hadoop === undefined ? undefined : parseHadoopVersion(hadoop);
  const report = checkYarn(readInstallation(given, { warden: false, version, ...options }));
  return {
    ...report,
    container: (name: string) => report.containers.find((container) => container.name === name),
    finding: (code: string) => report.findings.find((finding) => finding.code === code),
    errors: report.findings.filter(({ severity }) => severity === "error"),
  };
}

export function homeFileOf(key: string) {
  return familyOf(currentName(key)).home;
}

export type Definition = { file: string; key: string; value: string | number | boolean };

/** One definition a line, from line 2 of each file. */
export function filesOf(definitions: Definition[]) {
  const byFile = groupBy(definitions, ({ file }) => file);
  const separator = (file: string) => (file.endsWith(".yaml") ? ": " : file.endsWith(".sh") ? "=" : " ");
  const text = (file: string, list: Definition[]) =>
    file.endsWith(".xml")
      ? `<configuration>\n${list.map(({ key, value }) => `<property><name>${key}</name><value>${value}</value></property>\n`).join("")}</configuration>\n`
      : `#\n${list.map(({ key, value }) => `${key}${separator(file)}${value}\n`).join("")}`;
  return { "yarn-site.xml": site({}), ...mapValues(byFile, (list, file) => text(file, list)) };
}

/** The Capacity scheduler's keys for these queues, each given by its path below root. */
export function queues(byPath: Record<string, Record<string, string | number>>) {
  const settings = {};
  for (const [path, own] of Object.entries(byPath)) {
    const parts = ["yarn.scheduler.capacity.root", ...path.split(".")];
    const list = `${parts.slice(0, -1).join(".")}.queues`;
    settings[list] = [settings[list], parts.at(-1)].filter(Boolean).join(",");
    for (const [key, value] of Object.entries(own)) settings[`${parts.join(".")}.${key}`] = value;
  }
  return settings;
}

export function valuesOf(finding) {
  return Object.fromEntries(finding.changes.map(({ key, value }) => [key, value]));
}

/** Checks these settings, each in the file where it belongs. */
export function check(settings: Record<string, string | number | boolean>, options = {}) {
  const definitions = Object.entries(settings).map(([key, value]) => ({ file: homeFileOf(key), key, value }));
  return checkFolder(folderWith(filesOf(definitions)), options);
}
