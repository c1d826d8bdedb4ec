import { createReadStream, existsSync } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { explainIncidents } from "../../hadoop/logs/advice.js";
import { scanLog } from "../../hadoop/logs/scan.js";
import { codeOf, InputError, messageOf } from "../../model/errors.js";
import { counted } from "../../model/text.js";
import { printResult, printWarning } from "../output.js";
import { systemCause } from "../read-text.js";
import { exitByFindings, renderFindings } from "./findings.js";

async function* textOf(path: string, name: string): AsyncGenerator<string> {
  const file = path === "-" ? process.stdin : createReadStream(path);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const chunk of path.endsWith(".gz") ? pipeline(file, createGunzip(), () => {}) : file) {
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8");
      yield decoder.decode(chunk, { stream: true });
    }
  } catch (error) {
    throw new InputError(`${name}: ${codeOf(error)?.startsWith("Z_") ? messageOf(error) : systemCause(error)}`);
  }
}

export async function showExplanation(path: string, options: { json?: boolean }): Promise<void> {
  const pasted = /memory|exit code/i.test(path) && /\s/.test(path) && !existsSync(path);
  const name = pasted ? "the message" : path === "-" ? "standard input" : path;
  const { lines, groups, leftOut } = await scanLog(pasted ? [path] : textOf(path, name));
  const findings = explainIncidents(groups, name);
  printResult(options, { lines, findings, leftOut }, () =>
    findings.length > 0
      ? renderFindings(findings)
      : `No container kill or refused request in ${counted(lines, "line")}.`,
  );
  if (leftOut > 0) printWarning(`${leftOut} more, of other kinds, are left out`);
  exitByFindings(findings);
}
