import { counted } from "../../model/text.js";
import { type Finding, placeText } from "../../warden/conf/finding.js";
import { EXIT } from "../output.js";

export function tally(findings: readonly Finding[]): string {
  const counts = ["error", "warning", "note"].map((severity) =>
    counted(findings.filter((finding) => finding.severity === severity).length, severity),
  );
  return counts.join(", ");
}

export function renderFindings(findings: readonly Finding[]): string {
  const blocks = findings.map(
    ({ severity, code, at, message, fix }) =>
      `${severity} ${code}${at ? `  ${placeText(at)}` : ""}\n  ${message}\n  fix: ${fix}`,
  );
  return [...blocks, tally(findings)].join("\n\n");
}

export function exitByFindings(findings: readonly Finding[]): void {
  if (findings.some(({ severity }) => severity === "error")) process.exitCode = EXIT.failed;
}
