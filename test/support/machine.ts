// `ballast up` as different people run it: from a closed home folder, with a Node of their own in it.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, vi } from "vitest";
import { freePort } from "./cluster.js";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const MOUNTS = 'mount --bind "$1" "$HOME/ballast" && mount --bind "$2" "$HOME/node/bin/node" && shift 2 && exec "$@"';

/** Needs root. `words` go before each command, to take rights away. */
export async function upFromHome({ uid = 0, words = [] as string[], homeMode = 0o700, servers = 2 }) {
  const base = mkdtempSync("/var/lib/ballast-test-");
  const home = join(base, "home");
  chmodSync(base, 0o755);
  for (const folder of ["ballast", "node/bin", ".ssh"]) mkdirSync(join(home, folder), { recursive: true });
  writeFileSync(join(home, "node/bin/node"), "");
  writeFileSync(join(home, ".ssh/key"), "the user's own key", { mode: 0o600 });
  execFileSync("chown", ["-R", `${uid}:${uid}`, home]);
  chownSync(base, uid, uid);
  chmodSync(home, homeMode);
  const env = { HOME: home, PATH: `${home}/node/bin:/usr/bin:/bin` };
  const asUser = uid === 0 ? [] : ["setpriv", `--reuid=${uid}`, `--regid=${uid}`, "--clear-groups"];
  const command = (args: string[]) => [
    ...["--mount", "sh", "-c", MOUNTS, "sh", CHECKOUT, process.execPath, ...words, ...asUser],
    ...["node", join(home, "ballast/bin/ballast.js"), ...args],
  ];
  const ballast = (args: string[], { input = "", token = undefined as string | undefined } = {}) =>
    new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
      const options = { env: { ...env, BALLAST_TOKEN: token }, cwd: "/" };
      const child = execFile("unshare", command(args), options, (_, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin!.on("error", () => {}).end(input);
    });
  const ports = ["--port", "0", "--sql-port", "0", "--agent-port", String(await freePort())];
  const flags = ["--example", "--servers", String(servers), "--memory", "2G", "--cpu", "12", ...ports];
  const up = spawn("unshare", command(["up", ...flags]), { env, cwd: "/" });
  const closed = once(up, "close");
  let output = "";
  for (const stream of [up.stdout, up.stderr]) stream.on("data", (data) => (output += data));
  const stop = async () => {
    up.kill("SIGTERM");
    await closed;
    rmSync(base, { recursive: true, force: true });
  };
  try {
    await vi.waitFor(() => expect(output).toMatch(/Ctrl-C stops it all|error:/), { timeout: 100_000 });
    expect(output).not.toContain("error:");
  } catch (error) {
    await stop();
    throw error;
  }
  const status = async () => JSON.parse((await ballast(["status", "--json"])).stdout);
  return { base, home, data: join(home, ".local/state/ballast"), ballast, status, stop };
}
