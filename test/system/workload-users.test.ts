import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lookUpUser, requireUser } from "../../src/agent/workload/users.js";
import { MODES, openHarness, sh } from "../agent/workload/harness.js";

const isRoot = process.geteuid() === 0;
const refusal = (cause) => ({ cause: "launch", reason: expect.stringContaining(cause) });

test("users are found by name", async () => {
  expect(await lookUpUser("root")).toMatchObject({ uid: 0, gid: 0, home: "/root" });
  expect(await lookUpUser("--help")).toBeUndefined();
  await expect(requireUser("no-such-user")).rejects.toThrow("there is no user no-such-user on this machine");
});

describe.each(MODES)("$mode", ({ options }) => {
  test("a workload has its user's ids and groups, and can write to /dev/stdout", async () => {
    const { run, output } = await openHarness(options);
    const user = isRoot ? "nobody" : userInfo().username;
    await run("a", sh("id -u; id -g; id -G >/dev/stdout"), { account: await requireUser(user), cwd: "/usr" });
    const id = (flag) => execFileSync("id", [flag, user], { encoding: "utf8" });
    const [uid, gid, groups] = (await output("a")).split(/(?<=\n)/);
    expect([uid, gid]).toEqual([id("-u"), id("-g")]);
    // A user namespace shows only the first group by its own number.
    expect(isRoot ? groups : groups.split(/\s/)[0]).toBe(isRoot ? id("-G") : gid.trim());
  });
});

test.runIf(isRoot)("a folder or program that the user may not use is a failed launch", async () => {
  const { run, folder } = await openHarness({ namespaces: false });
  chmodSync(folder, 0o755);
  mkdirSync(join(folder, "closed"), 0o700);
  writeFileSync(join(folder, "private"), "#!/bin/sh", { mode: 0o700 });
  const account = await requireUser("nobody");
  expect(await run("a", ["true"], { account, cwd: join(folder, "closed") })).toMatchObject(refusal("may not enter"));
  expect(await run("b", ["./private"], { account })).toMatchObject(refusal("may not run"));
});
