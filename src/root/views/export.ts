import { chunk } from "remeda";
import type { Steps } from "../../model/steps.js";
import { type ClusterFile, toClusterFile } from "../../protocol/files/cluster-file.js";
import { snapshot } from "../core/state/ledger.js";
import type { RootState } from "../core/state/state.js";

const UNITS_PER_STEP = 1000;

/** A plan is made from it, so the snapshot is of one moment. Only writing it out is done in steps. */
export function* exportSteps(state: RootState): Steps<ClusterFile> {
  const cluster = snapshot(state);
  const parts: ClusterFile["units"][] = [];
  for (const units of chunk(cluster.units, UNITS_PER_STEP)) {
    yield;
    parts.push(toClusterFile({ ...cluster, servers: [], units }).units);
  }
  return { ...toClusterFile({ ...cluster, units: [] }), units: parts.flat() };
}
