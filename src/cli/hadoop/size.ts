import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Hardware, type Proposal, proposeSettings } from "../../hadoop/yarn/size.js";
import { InputError } from "../../model/errors.js";
import { print, printJson, printProgress } from "../output.js";
import { systemCause } from "../read-text.js";
import { table } from "../render/table.js";

export interface SizeOptions {
  readonly memory: number;
  readonly cpu: number;
  readonly services?: string[];
  readonly scheduler?: Hardware["scheduler"];
  readonly out?: string;
  readonly json?: boolean;
}

function propertyLines(values: Readonly<Record<string, string>>): string[] {
  return Object.entries(values).map(
    ([key, value]) => `  <property>\n    <name>${key}</name>\n    <value>${value}</value>\n  </property>`,
  );
}

function siteXml(lines: readonly string[]): string {
  return ['<?xml version="1.0"?>', "<configuration>", ...lines, "</configuration>"].join("\n");
}

/** One document, which works as it is as yarn-site.xml: MapReduce reads that file too. */
function joinedXml({ files }: Proposal): string {
  return siteXml(
    Object.entries(files).flatMap(([name, values]) => [`  <!-- For ${name} -->`, ...propertyLines(values)]),
  );
}

function summary({ physicalMb, reserved, nodeMb, containers }: Proposal): string {
  const spareMb = reserved.reduce((left, { memoryMb }) => left - memoryMb, physicalMb - nodeMb);
  const parts = [...reserved.map(({ name, memoryMb }) => `${name} ${memoryMb}`), `spare ${spareMb}`, `YARN ${nodeMb}`];
  const rows = containers.map(({ name, askedMb, heapMb, perNode }) => [name, askedMb, heapMb, perNode]);
  return `${physicalMb} MB = ${parts.join(" + ")}\n${table(["CONTAINER", ">MB", ">HEAP MB", ">PER NODE"], rows)}`;
}

function writeFolder(folder: string, documents: Readonly<Record<string, string>>): void {
  const taken = Object.keys(documents).find((name) => existsSync(join(folder, name)));
  if (taken)
    throw new InputError(
      `--out: ${join(folder, taken)} exists, and its other settings would be lost; name a new folder`,
    );
  try {
    mkdirSync(folder, { recursive: true });
    for (const [name, xml] of Object.entries(documents)) writeFileSync(join(folder, name), `${xml}\n`, { flag: "wx" });
  } catch (error) {
    throw new InputError(`--out: ${folder}: ${systemCause(error)}`);
  }
  printProgress(`wrote ${Object.keys(documents).join(" and ")} in ${folder}`);
}

export function showSize({ memory, cpu, services = [], scheduler, out, json }: SizeOptions): void {
  const proposal = proposeSettings({ physicalMb: memory, cores: cpu, services, scheduler });
  const xml = Object.fromEntries(
    Object.entries(proposal.files).map(([name, values]) => [name, siteXml(propertyLines(values))]),
  );
  if (out !== undefined) writeFolder(out, xml);
  if (json) printJson({ ...proposal, xml });
  else if (out !== undefined) print(summary(proposal));
  else {
    print(joinedXml(proposal));
    printProgress(summary(proposal));
  }
}
