// Inputs for tests that need many servers or tenants, and no agent behind them.
import { NO_RESOURCES } from "../../src/model/resources.js";

/** What an agent says while nothing is on its server. */
export function emptyReport(differences = {}) {
  const enforcement = { mode: "cgroup", apart: "tenants", caveats: [] };
  const node = {
    zone: "z1",
    labels: [],
    milliCpu: 8000,
    memoryMb: 16_384,
    systemServices: [],
    enforcement,
    version: "0",
  };
  return { node: { ...node, ...differences }, units: [], tasks: [], notices: [], trash: [] };
}

/** The first status of a large, empty server. */
export function fleetStatus(number: number, zone = "z1") {
  const enforcement = { mode: "polling", apart: "tenants", caveats: [] };
  return {
    address: `10.0.${number >> 8}.${number & 255}:2882`,
    folderId: `folder${number}`,
    incarnation: 1,
    sequence: 1,
    report: emptyReport({ zone, milliCpu: 64_000, memoryMb: 262_144, enforcement }),
  };
}

export function smallTenants(count: number) {
  const size = { ...NO_RESOURCES, milliCpu: 10, maxMilliCpu: 10, memoryMb: 64 };
  const tenants = Array.from({ length: count }, (_, number) => ({
    name: `t${number}`,
    size,
    parameters: {},
    pinned: false,
  }));
  return { tenants, trashData: false, overwrite: false };
}
