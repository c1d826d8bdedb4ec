import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mapValues, pickBy } from "remeda";
import { type Hardware, type Proposal, proposeSettings } from "../../advisors/hadoop/yarn/size.js";
import { InputError } from "../../model/errors.js";
import { systemCause } from "../../platform/system-cause.js";
import { print, printJson, printProgress } from "../output.js";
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

function sparkLines(values: Readonly<Record<string, string>>): string[] {
  return Object.entries(values).map(([key, value]) => `${key} ${value}`);
}

/** One document, which works as it is as yarn-site.xml: MapReduce reads that file too. Spark's part is a comment. */
function joinedXml({ files }: Proposal): string {
  return siteXml(
    Object.entries(files).flatMap(([name, values]) =>
      name.endsWith(".xml")
        ? [`  <!-- For ${name} -->`, ...propertyLines(values)]
        : [`  <!-- For ${name}`, ...sparkLines(values), "  -->"],
    ),
  );
}

function summary({ physicalMb, reserved, nodeMb, containers, sparkContainers }: Proposal): string {
  const spareMb = reserved.reduce((left, { memoryMb }) => left - memoryMb, physicalMb - nodeMb);
  const parts = [...reserved.map(({ name, memoryMb }) => `${name} ${memoryMb}`), `spare ${spareMb}`, `YARN ${nodeMb}`];
  const rows = [...containers, ...sparkContainers].map(({ name, askedMb, heapMb, vcores, perNode }) => [
    name,
    askedMb,
    heapMb,
    vcores,
    perNode,
  ]);
  const remark = sparkContainers.length > 0 ? "" : "\nThe node is too small for a Spark driver and an executor.";
  return `${physicalMb} MB = ${parts.join(" + ")}\n${table(["CONTAINER", ">MB", ">HEAP MB", ">VCORES", ">PER NODE"], rows)}${remark}`;
}

function writeFolder(folder: string, documents: Readonly<Record<string, string>>): void {
  const taken = Object.keys(documents).find((name) => existsSync(join(folder, name)));
  if (taken)
    throw new InputError(
      `--out: ${join(folder, taken)} exists, and its other settings would be lost; name a new folder`,
    );
  try {
    mkdirSync(folder, { recursive: true });
    for (const [name, text] of Object.entries(documents))
      writeFileSync(join(folder, name), `${text}\n`, { flag: "wx" });
  } catch (error) {
    throw new InputError(`--out: ${folder}: ${systemCause(error)}`);
  }
  printProgress(`wrote ${Object.keys(documents).join(", ")} in ${folder}`);
}

export function showSize({ memory, cpu, services = [], scheduler, out, json }: SizeOptions): void {
  const proposal = proposeSettings({ physicalMb: memory, cores: cpu, services, scheduler });
  const documents = mapValues(proposal.files, (values, name) =>
    name.endsWith(".xml") ? siteXml(propertyLines(values)) : sparkLines(values).join("\n"),
  );
  const xml = pickBy(documents, (_, name) => name.endsWith(".xml"));
  if (out !== undefined) writeFolder(out, documents);
  if (json) printJson({ ...proposal, xml });
  else if (out !== undefined) print(summary(proposal));
  else {
    print(joinedXml(proposal));
    printProgress(summary(proposal));
  }
}
