import assert from "node:assert/strict";
import type { UnitView } from "../../src/protocol/api/views.js";
import type { Database, Load } from "./load.js";
import { exampleTenant, type Rig } from "./rig.js";
import { Witness } from "./witness.js";

export interface Running {
  readonly unit: UnitView;
  readonly load: Load;
  readonly witness: Witness;
}

/** Runs `trouble` while the database takes writes through the gateway, then checks that none was lost and no copy doubled. */
export async function underLoad(
  rig: Rig,
  database: Database,
  trouble: (running: Running) => Promise<void>,
): Promise<{ acknowledgedAt: number[]; counts: object }> {
  const unit = await rig.apply(database.name, exampleTenant(database.name));
  const load = await database.startLoad(
    { host: rig.network.hostOf("gateway"), port: unit.gatewayPort ?? 0 },
    rig.folder,
  );
  const witness = new Witness(database.program, rig.folder);
  try {
    await load.untilWriting();
    await trouble({ unit, load, witness });
    await load.untilWriting();
  } finally {
    await load.stop();
    witness.stop();
  }
  const lost = await load.lost();
  assert.equal(lost.length, 0, `${lost.length} acknowledged writes were lost: ${lost.slice(0, 10).join(", ")}`);
  assert.equal(witness.overlaps.size, 0, `two copies ran at once: ${[...witness.overlaps].join("; ")}`);
  assert.ok(load.acknowledgedAt.length > 0 && witness.seen.size > 0, "the checks saw no write or no service");
  const counts = {
    acknowledgedWrites: load.acknowledgedAt.length,
    lostWrites: lost.length,
    copiesSeen: witness.seen.size,
    overlaps: witness.overlaps.size,
    looks: witness.looks,
  };
  return { acknowledgedAt: load.acknowledgedAt.toSorted((a, b) => a - b), counts };
}
