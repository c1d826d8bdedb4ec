import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lookUpUser } from "../../src/agent/workload/users.js";
import { MODES, openHarness, sh } from "../agent/workload/harness.js";

const isRoot = process.geteuid() === 0;
const refusal = (cause) => ({
  cause: "launch",
  reason: expect.stringContaining(isRoot ? cause : "only an agent that runs as root"),
});

test("users are found by name", async () => {
  expect(await lookUpUser("root")).toEqual({ uid: 0, gid: 0, home: "/root" });
  expect(await lookUpUser("--help")).toBeUndefined();
});

describe.each(MODES)("$mode", ({ options }) => {
  test("a workload has its user's ids and groups, and can append to /dev/stdout", async () => {
    const { run, output } = await openHarness(options);
    const user = isRoot ? "nobody" : userInfo().username;
    await run("a", sh("id -u; id -g; id -G >>/dev/stdout"), { user, cwd: "/" });
    const id = (flag) => execFileSync("id", [flag, user], { encoding: "utf8" });
    const [uid, gid, groups] = (await output("a")).split(/(?<=\n)/);
    expect([uid, gid]).toEqual([id("-u"), id("-g")]);
    // A user namespace shows only the first group by its own number.
    expect(isRoot ? groups : groups.split(/\s/)[0]).toBe(isRoot ? id("-G") : gid.trim());
  });
});

test("a folder or program that the user may not use is a failed launch", async () => {
  const { run, folder } = await openHarness();
  chmodSync(folder, 0o755);
  mkdirSync(join(folder, "closed"), 0o700);
  writeFileSync(join(folder, "private"), "#!/bin/sh", { mode: 0o700 });
  const user = isRoot ? "nobody" : "root";
  expect(await run("a", ["true"], { user, cwd: join(folder, "closed") })).toMatchObject(refusal("may not enter"));
  expect(await run("b", ["./private"], { user })).toMatchObject(refusal("may not run"));
});
