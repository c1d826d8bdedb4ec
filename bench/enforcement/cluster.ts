import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { localAccess } from "../../src/cli/connect.js";
import { createClient } from "../../src/client/client.js";
import { listPids, readStat } from "../../src/platform/proc.js";

const BALLAST = fileURLToPath(new URL("../../bin/ballast.js", import.meta.url));
const PATIENCE_MS = 90_000;

export async function until<T>(condition: () => T | Promise<T>) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`never true: ${condition}`);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

/** A real `ballast up` with one server, and a tenant `t` whose tasks get exactly the memory they ask for. */
export async function startCluster() {
  const folder = mkdtempSync(join(tmpdir(), "ballast-bench-"));
  const start = (words: string[], input = "") => {
    let finish: (result: { code: number; stdout: string; stderr: string }) => void;
    const ended = new Promise((resolve) => {
      finish = resolve;
    });
    const env = { PATH: process.env.PATH, BALLAST_DATA: folder };
    const child = execFile(process.execPath, [BALLAST, ...words], { env }, (_, stdout, stderr) =>
      finish({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
    return { child, ended };
  };
  const ballast = async (words: string[], input = "") => {
    const { code, stdout, stderr } = await start(words, input).ended;
    if (code !== 0) throw new Error(`ballast ${words.join(" ")}: ${stderr}`);
    return stdout;
  };
  const up = start(["up", "--servers", "1", "--memory", "200G", "--port", "0", "--agent-port", await freePort()]);
  const stop = async () => {
    up.child.kill("SIGTERM");
    await up.ended;
    rmSync(folder, { recursive: true });
  };
  try {
    await until(() => ballast(["apply", "-"], "tenants: { t: { unit: { cpu: 1, memory: 190G } } }").catch(() => false));
    await ballast(["set", "task_minimum_memory=1M", "task_increment_memory=1M"]);
  } catch (error) {
    await stop();
    throw error;
  }
  const agentPid = () =>
    listPids().find(
      (pid) =>
        readStat(pid)?.parentPid === up.child.pid && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("\0agent\0"),
    );
  return { folder, start, ballast, stop, agentPid, client: createClient(() => localAccess(folder)) };
}
