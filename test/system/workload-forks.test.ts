import { expect, test } from "vitest";
import { openHarness } from "../agent/workload/harness.js";
import { requireProgram } from "../support/programs.js";

test("a fork lives while it shares its pages, and dies once it has copied them", async () => {
  const { launch, printed, workloads, ending, status } = await openHarness();
  const script = `$| = 1; $held = "x"; $held x= 70 << 20; $SIG{USR1} = sub { $held =~ tr/x/y/ };
    print "forked" if fork; sleep while 1`;
  const { pid } = await launch("a", [requireProgram("perl", "perl-base"), "-e", script], { limitMb: 100 });
  await printed("a", "forked");
  await expect.poll(() => workloads.usage("a").usedMb).toBeGreaterThan(65);
  expect(status("a").ending).toBeUndefined();
  process.kill(pid, "SIGUSR1");
  expect(await ending("a")).toMatchObject({ cause: "memory" });
});
