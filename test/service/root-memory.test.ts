import { expect, test } from "vitest";
import { Root } from "../../src/root/core/root.js";
import { statusView } from "../../src/root/views/status.js";
import { fleetStatus } from "../support/fleet.js";

test.each([
  ["this machine", "127.0.0.1:2882", ["os", "root"], { root: expect.any(Number) }],
  ["a standby's machine", "240.0.0.1:2882", ["os", "root"], {}],
  ["a server with no root in its budget", "127.0.0.1:2882", ["os"], {}],
])("the leader's memory is shown only where it runs: %s", (_, address, names, measured) => {
  const root = new Root([], { now: 0, epoch: 1, randomId: () => "id" });
  const status = fleetStatus(1);
  const node = { ...status.report.node, budget: { services: names.map((name) => ({ name, memoryMb: 256 })) } };
  root.hear(0, { ...status, address, report: { ...status.report, node } });
  expect(statusView(root.state).servers[0].systemUsedMb).toEqual(measured);
});
