import { hostname, networkInterfaces } from "node:os";
import { afterEach, expect, test, vi } from "vitest";
import { rootIsOnThisMachine } from "../../src/cli/daemons/run-agent.js";

const ownAddresses = Object.values(networkInterfaces()).flatMap((found) =>
  found!.filter(({ family }) => family === "IPv4"),
);

afterEach(() => vi.unstubAllEnvs());

test.each([
  ["", true],
  ["localhost:2880", true],
  ["https://240.0.0.1:2880, http://[::1]:2880", true],
  [`https://${hostname()}:2880`, true],
  [`https://240.0.0.1:2880,https://${ownAddresses.at(-1)!.address}:2880`, true],
  ["https://127.example.com:2880", false],
  ["240.0.0.1:2880,240.0.0.2:2880", false],
])("with BALLAST_URL=%s an agent budgets for a root service: %s", (urls, expected) => {
  vi.stubEnv("BALLAST_URL", urls);
  expect(rootIsOnThisMachine()).toBe(expected);
});
