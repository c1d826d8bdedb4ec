import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isRunning, MODES, openHarness } from "./harness.js";

/** Saves slowly when told to stop, tells its own child, and says how many signals each of them heard. */
const SERVER = `$| = 1; my $heard = 0; $SIG{$_} = sub { $heard++ } for qw(TERM INT); $SIG{USR2} = sub { exit $heard };
  my $child = fork; sleep 600 until $child;
  print "ready\\n"; select undef, undef, undef, 0.01 until $heard;
  select undef, undef, undef, 0.2; kill USR2 => $child; waitpid $child, 0;
  print "saved after $heard; the child heard ", $? >> 8, "\\n"`;
const SAVED = "saved after 1; the child heard 0\n";

async function started(options, command) {
  const harness = await openHarness(options);
  writeFileSync(join(harness.folder, "server"), `#!/usr/bin/perl\n${SERVER}`, { mode: 0o755 });
  writeFileSync(join(harness.folder, "start.sh"), "#!/bin/bash\ncd .\n./server\necho next", { mode: 0o755 });
  const { pid } = await harness.launch("a", command);
  await harness.printed("a", "ready");
  return Object.assign(harness, { pid });
}

describe.each(MODES)("$mode", ({ options }) => {
  test.for([
    [["./server"], "SIGTERM"],
    [["sh", "-c", "./server; echo next"], "SIGTERM"],
    [["sh", "-c", "./server; echo next"], "SIGINT"],
    [["sh", "-c", "sh -c './start.sh; :'; :"], "SIGTERM"],
    [["sh", "-c", "while :; do ./server; done"], "SIGTERM"],
    [["sh", "-c", "./server 2>&1 | cat | cat"], "SIGTERM"],
    [["bash", "-c", "./server > >(cat); :"], "SIGTERM"],
    [["sh", "-c", "sleep 600 | ./server"], "SIGTERM"],
    [["sh", "-c", "sleep 600 & ./server & wait"], "SIGINT"],
    [["sh", "-c", "trap : TERM; ./server"], "SIGTERM"],
    [["sh", "-c", "trap 'kill $!; wait' TERM; ./server & wait"], "SIGTERM"],
    [["bash", "-c", "trap 'kill $!; wait' TERM; ./server & wait"], "SIGTERM"],
    [["bash", "-c", "trap : EXIT; ./server & wait"], "SIGTERM"],
    [["sh", "-c", "(setsid ./server &); exec sleep 600"], "SIGTERM"],
    [["flock", "lock", "./server"], "SIGTERM"],
  ])("the server under %j hears the signal once, and has time to save", async ([command, signal]) => {
    const { workloads, ending, output } = await started(options, command);
    workloads.signal("a", signal);
    await ending("a");
    expect(await output("a")).toBe(`ready\n${SAVED}`);
  });

  test("a stop goes on across a restart of the agent", async () => {
    const harness = await started(options, ["sh", "-c", "./server; :"]);
    harness.workloads.signal("a", "SIGTERM");
    await harness.reopen(() => expect.poll(() => isRunning(harness.pid), { interval: 5 }).toBe(false));
    await expect.poll(() => harness.status("a").ending).toMatchObject({ exitStatus: 143 });
    expect(await harness.output("a")).toMatch(/saved after \d; the child heard 0/);
  });

  test("a stubborn server under a shell lasts until it is killed", async () => {
    const script = "perl -e '$| = 1; $SIG{TERM} = sub { print q(no) }; print q(ready); sleep while 1'; :";
    const { workloads, printed, ending, status, pid } = await started(options, ["sh", "-c", script]);
    workloads.signal("a", "SIGTERM");
    await printed("a", "no");
    await expect.poll(() => status("a").commandExitStatus).toBe(143);
    expect([isRunning(pid), workloads.pids("a").length, status("a").ending]).toEqual([false, 1, undefined]);
    workloads.kill("a");
    await ending("a");
  });
});
