// A server with a unit that keeps data is cut off, with its agent alive, dead or frozen. The unit logs the time.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import type { UnitView } from "../../src/protocol/api/views.js";
import { allBut } from "./network.js";
import { LEASE_MS, type Rig } from "./rig.js";
import { pause, until } from "./waiting.js";

export const AGENT_STATES = ["alive", "dead", "frozen"] as const;
export type AgentState = (typeof AGENT_STATES)[number];

/** Each start of the service has a name of its own, and all of them write to one file. */
const CLOCK = 'start=$HOST/$(date +%s%N); while :; do echo "$start $(date +%s%3N)" >>"$CLOCK_LOG"; sleep 0.02; done';

class Trial {
  private readonly log: string;
  private readonly tenant: string;

  constructor(
    private readonly rig: Rig,
    private readonly agentState: AgentState,
  ) {
    this.tenant = `clock_${agentState}`;
    this.log = join(rig.folder, `${this.tenant}.log`);
  }

  async run(): Promise<object> {
    const service = { command: ["sh", "-c", CLOCK], env: { CLOCK_LOG: this.log }, ready: ["test", "-s", this.log] };
    // The agents' own user, since the file is outside the unit's folder.
    const user = userInfo().username;
    const unit = await this.rig.apply(this.tenant, { unit: { cpu: 1, memory: "128M" }, user, service });
    await this.returnInTime(unit);
    await this.returnAfterGiveUp(unit);
    const [old, fresh, ...others] = this.copies();
    assert.ok(old && fresh && others.length === 0, `expected two starts, and saw ${this.copies().length}`);
    assert.ok(old.lastAt < fresh.firstAt, "the old copy wrote after the new one had begun");
    await this.rig.client.dropTenant({ tenant: this.tenant });
    return { starts: 2, oldCopyLines: old.lines, gapMs: fresh.firstAt - old.lastAt };
  }

  /** Nobody gives the unit up, so it runs on untouched, however long the server is lost. */
  private async returnInTime(unit: UnitView): Promise<void> {
    const heal = await this.loseServer(unit);
    heal();
    this.reviveAgent(unit);
    assert.equal((await this.rig.settled(this.tenant)).pid, unit.pid, "the service was restarted");
  }

  /** The operator ends the old copy, as `give-up` asks. Its agent returns to an order that says to run it. */
  private async returnAfterGiveUp(unit: UnitView): Promise<void> {
    const { rig } = this;
    const heal = await this.loseServer(unit);
    // An agent that is awake would rightly restart the service, so there the whole machine goes off.
    if (this.agentState === "alive") await rig.kill(rig.agentOf(unit));
    assert.ok(unit.pid);
    process.kill(unit.pid, "SIGKILL");
    await rig.client.giveUp({ unit: unit.id, empty: true });
    await until("the new copy runs", () => this.copies().length > 1);
    this.reviveAgent(unit);
    rig.note("  the old agent is back, and still cut off");
    await pause(LEASE_MS);
    heal();
    assert.notEqual((await rig.settled(this.tenant)).server, unit.server);
    const isOldCopy = ({ unitId, server }: { unitId: number; server: string }): boolean =>
      unitId === unit.id && server === unit.server;
    await until("the old data is in the trash", async () => (await rig.client.trash()).entries.some(isOldCopy));
  }

  private async loseServer(unit: UnitView): Promise<() => void> {
    const { rig } = this;
    const agent = rig.agentOf(unit);
    const alerts = async (): Promise<number> =>
      (await rig.client.events({ kind: "unit_waiting", unit: unit.id })).events.length;
    const alertsBefore = await alerts();
    rig.note(`agent-${agent} is cut off, and ${this.agentState}`);
    const heal = rig.network.cut?.(agent, allBut(agent));
    assert.ok(heal, "this network cannot be cut");
    if (this.agentState === "dead") await rig.kill(agent);
    if (this.agentState === "frozen") rig.signal(agent, "SIGSTOP");
    await until("an alert says that the unit waits for its server", async () => (await alerts()) > alertsBefore);
    const waitedUntil = Date.now() + 1000;
    await until("the old copy has run on", () => (this.copies()[0]?.lastAt ?? 0) > waitedUntil);
    assert.equal(this.copies().length, 1, "a second copy started while the first was cut off");
    return heal;
  }

  private reviveAgent(unit: UnitView): void {
    this.rig.signal(this.rig.agentOf(unit), "SIGCONT");
    this.rig.run(this.rig.agentOf(unit));
  }

  private copies(): { firstAt: number; lastAt: number; lines: number }[] {
    const copies = new Map<string | undefined, { firstAt: number; lastAt: number; lines: number }>();
    for (const [, start, time] of readFileSync(this.log, "utf8").matchAll(/^(\S+) (\d+)\n/gm)) {
      const { firstAt = Number(time), lines = 0 } = copies.get(start) ?? {};
      copies.set(start, { firstAt, lastAt: Number(time), lines: lines + 1 });
    }
    return [...copies.values()];
  }
}

export async function soakCutOff(rig: Rig, only?: AgentState): Promise<object> {
  await rig.start({ server_permanent_offline_time: `${LEASE_MS}ms`, trash_retention: "1h" });
  const results: Record<string, object> = {};
  for (const state of only ? [only] : AGENT_STATES) results[state] = await new Trial(rig, state).run();
  return results;
}
