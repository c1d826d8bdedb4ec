import { createReadStream, existsSync } from "node:fs";
import { pipeline } from "node:stream";
import { setFlagsFromString } from "node:v8";
import { createGunzip } from "node:zlib";
import { unique } from "remeda";
import { explainIncidents, type LogFinding } from "../../advisors/hadoop/logs/advice.js";
import { scanLog } from "../../advisors/hadoop/logs/scan.js";
import { codeOf, InputError, messageOf } from "../../model/errors.js";
import { counted } from "../../model/text.js";
import { decodeInPieces, isBinary } from "../../platform/read-text.js";
import { systemCause } from "../../platform/system-cause.js";
import { EXIT, printResult, printWarning } from "../output.js";
import { exitByFindings, renderFindings } from "./findings.js";

/** Small enough that its text is never a "large object", which V8 is slow to free. */
const CHUNK_BYTES = 32 * 1024;
const MAX_NAMED = 8;

async function* textOf(path: string, name: string, seen: { start: string }): AsyncGenerator<string> {
  const file = path === "-" ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
  const chunks = path.endsWith(".gz") ? pipeline(file, createGunzip(), () => {}) : file;
  try {
    for await (const text of decodeInPieces(chunks)) {
      seen.start ||= text;
      yield text;
    }
  } catch (error) {
    throw new InputError(`${name}: ${codeOf(error)?.startsWith("Z_") ? messageOf(error) : systemCause(error)}`);
  }
}

/** The last line names what the log leaves open. */
function render(findings: readonly LogFinding[], unknown: readonly string[]): string {
  const text = renderFindings(findings.map((finding) => ({ ...finding, fix: finding.fix.replaceAll("\n", "\n    ") })));
  if (unknown.length === 0) return text;
  const more = unknown.length > MAX_NAMED ? `; and ${unknown.length - MAX_NAMED} more, which --json lists` : "";
  return `${text}. The log does not show ${unknown.slice(0, MAX_NAMED).join("; ")}${more}.`;
}

export async function showExplanation(path: string, options: { json?: boolean }): Promise<void> {
  // A long run of short-lived strings makes V8 enlarge its young generation, by over 100 MB from Node 24 on.
  setFlagsFromString("--semi-space-growth-factor=1");
  const pasted = /\s/.test(path) && !existsSync(path);
  const name = pasted ? "the message" : path === "-" ? "standard input" : path;
  const seen = { start: pasted ? path : "" };
  const { lines, groups, leftOut } = await scanLog(pasted ? [path] : textOf(path, name, seen));
  if (pasted && groups.length === 0 && !/memory|exit code|\n/i.test(path))
    throw new InputError(`${path}: no such file, nor a message that is known here`);
  // Finding nothing is good news only if a log was read. Binary files that hold text, as YARN's aggregated logs do, pass.
  if (seen.start === "") throw new InputError(`${name}: it is empty`);
  if (groups.length === 0 && isBinary(seen.start))
    throw new InputError(`${name}: it is not UTF-8 text; unpack it first, or end a gzipped file's name in .gz`);
  const findings = explainIncidents(groups, name);
  const unknown = unique(findings.flatMap((finding) => finding.unknown ?? []));
  printResult(options, { lines, findings, unknown, leftOut }, () =>
    findings.length > 0
      ? render(findings, unknown)
      : `No kill, refusal, wait or failure to start in ${counted(lines, "line")}.`,
  );
  if (leftOut > 0) printWarning(`${leftOut} more, of other kinds, are left out`);
  exitByFindings(findings);
  if (unknown.length > 0 || leftOut > 0) process.exitCode = EXIT.failed;
}
