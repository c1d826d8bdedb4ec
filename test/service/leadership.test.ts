import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Unreachable } from "../../src/client/client.js";
import { unitNumbered } from "../../src/root/core/state/look-up.js";
import { RootService } from "../../src/root/root-service.js";
import { openSqliteStore } from "../../src/store/sqlite/sqlite-store.js";
import { scratchFolder } from "../support/cli.js";
import { emptyReport } from "../support/fleet.js";

test("a leader in doubt holds answers and orders back, and drops them if it has been deposed", async () => {
  const real = openSqliteStore(join(scratchFolder(), "ballast.db"));
  let doubt: Promise<void> | undefined;
  let asked = 0;
  const confirm = (epoch: number) => {
    asked += Number(doubt !== undefined);
    return doubt ?? real.confirm(epoch);
  };
  const service = await RootService.start({ store: { ...real, confirm }, planners: {}, log: pino({ enabled: false }) });
  onTestFinished(() => service.close().then(real.close));
  const seen: string[] = [];
  for (const event of ["orders", "deposed", "leading"]) service.events.on(event, () => seen.push(event));
  const waiting = service
    .readWhen(
      () => 1,
      () => false,
      600_000,
    )
    .catch((error) => error);
  await service.read(() => 1);

  let depose = (_: Error) => {};
  doubt = new Promise((_, reject) => (depose = reject));
  const report = emptyReport();
  service.hear({ address: "127.0.0.1:2882", folderId: "f", incarnation: 1, sequence: 1, report });
  const reads = [service.read(() => 1), service.read((state) => unitNumbered(state, 7))];
  const answers = reads.map((read) => read.catch((error) => error).finally(() => seen.push("answer")));
  await expect.poll(() => asked).toBe(1);
  expect(seen).toEqual([]);

  depose(new Error("another root leads"));
  doubt = undefined;
  for (const answer of [waiting, ...answers]) expect(await answer).toBeInstanceOf(Unreachable);
  await service.confirmLead(600_000);
  expect(seen).toEqual(["deposed", "answer", "answer", "leading"]);
});
