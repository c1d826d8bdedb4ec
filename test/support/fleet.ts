// Inputs for tests that need many servers or tenants, and no agent behind them.
import { NO_RESOURCES } from "../../src/model/resources.js";

/** The first status of a large, empty server. */
export function fleetStatus(number: number, zone = "z1") {
  const enforcement = { mode: "polling", apart: "tenants", caveats: [] };
  const node = { zone, labels: [], milliCpu: 64_000, memoryMb: 262_144, systemServices: [], enforcement, version: "0" };
  return {
    address: `10.0.${number >> 8}.${number & 255}:2882`,
    folderId: `folder${number}`,
    incarnation: 1,
    sequence: 1,
    report: { node, units: [], tasks: [], notices: [], trash: [] },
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
