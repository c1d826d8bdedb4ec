import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { setUpTls } from "../../src/cli/tls/set-up.js";
import { scratchFolder, startBallast } from "../support/cli.js";

export function makeTls(
  hosts = ["127.0.0.1"],
  { folder = join(scratchFolder(), "tls"), days = 365, aliases = [] as string[] } = {},
) {
  return setUpTls({ folder, hosts, aliases, days });
}

export function startDaemon(args: string[], env: object) {
  const daemon = startBallast(args, { env });
  onTestFinished(async () => {
    daemon.child.kill("SIGKILL");
    await daemon.ended;
  });
  return daemon;
}

export async function startRoot(flags: string[]) {
  const data = scratchFolder();
  const { child, output } = startDaemon(["root", "--port", "0", ...flags], { BALLAST_DATA: data });
  await expect.poll(() => child.exitCode !== null || existsSync(join(data, "root.url"))).toBe(true);
  expect(child.exitCode, output.stderr).toBeNull();
  const read = (name: string) => readFileSync(join(data, name), "utf8").trim();
  return {
    data,
    url: read("root.url"),
    token: read("admin.token"),
    sqlPort: Number(read("sql.address").split(":")[1]),
  };
}
