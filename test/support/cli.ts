import { spawn } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const BALLAST = fileURLToPath(new URL("../../bin/ballast.js", import.meta.url));

/** The caller's own cluster must stay out of a test's reach. */
export function cleanEnvironment(extra = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("BALLAST_"));
  return { ...Object.fromEntries(inherited), BALLAST_DATA: "/nonexistent/ballast", ...extra };
}

/** Starts the built executable. `output` grows as it prints, and `ended` gives the final result. */
export function startBallast(args: string[], { env = {}, input = "" } = {}) {
  const child = spawn(process.execPath, [BALLAST, ...args], { env: cleanEnvironment(env) });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const ended = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
    child.on("close", (code) => resolve({ code, ...output })),
  );
  return { child, output, ended };
}

export function ballast(args: string[], options = {}) {
  return startBallast(args, options).ended;
}

/** A folder that goes away when the current test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "ballast-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export function scratchFile(name: string, content: string | Buffer) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

/** A scratch folder that tenants' workloads may write to. */
export function openFolder() {
  const folder = scratchFolder();
  chmodSync(folder, 0o777);
  return folder;
}
