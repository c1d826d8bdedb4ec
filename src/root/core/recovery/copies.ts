// Which of the copies of a unit that agents tell of is the true one.
import type { UnitMemo } from "../../../protocol/agent/memo.js";
import type { HostOrder } from "../../../protocol/agent/orders.js";
import type { UnitReport } from "../../../protocol/agent/reports.js";
import type { Witness } from "./hearing.js";

export interface Copy {
  readonly address: string;
  readonly witness: Witness;
  readonly memo: UnitMemo;
  /** Absent for a unit without a service. */
  readonly order: HostOrder | undefined;
  readonly report: UnitReport | undefined;
}

/** What the store says of the unit. */
type Stored = Pick<UnitMemo, "generation" | "home">;

export type Verdict =
  | { readonly kind: "asStored" }
  | { readonly kind: "gone" }
  /** `by` is the copy whose memo and order are believed. */
  | { readonly kind: "at"; readonly home: string; readonly by: Copy; readonly sure: boolean; readonly halt: boolean };

export function compareWitnesses({ status: a }: Witness, { status: b }: Witness): number {
  return (a.seen?.epoch ?? 0) - (b.seen?.epoch ?? 0) || (a.seen?.saves ?? 0) - (b.seen?.saves ?? 0);
}

/** For each unit, its copies, the latest word first. */
export function copiesOf(witnesses: readonly Witness[]): Map<number, Copy[]> {
  const copies = new Map<number, Copy[]>();
  for (const witness of witnesses) {
    const orders = new Map(witness.held?.units.map((order) => [order.unitId, order]));
    const reports = new Map(witness.report.units.map((report) => [report.unitId, report]));
    for (const memo of witness.held?.memo.units ?? []) {
      const order = orders.get(memo.id);
      if (order?.intent === "discard") continue;
      const copy = { address: witness.status.address, witness, memo, order, report: reports.get(memo.id) };
      copies.set(memo.id, [...(copies.get(memo.id) ?? []), copy]);
    }
  }
  const latestFirst = (a: Copy, b: Copy): number =>
    b.memo.generation - a.memo.generation ||
    Number(b.witness.isAhead) - Number(a.witness.isAhead) ||
    compareWitnesses(b.witness, a.witness);
  for (const ofUnit of copies.values()) ofUnit.sort(latestFirst);
  return copies;
}

/** A destination's copy may be older than its source's, so it counts only once the move is known to be committed. */
function holdsKeptData({ order, report }: Copy): boolean {
  return order?.service.keepData === true && order.intent !== "receive" && report?.hasData === true;
}

export interface Surroundings {
  readonly heard: ReadonlyMap<string, Witness>;
  isKnown(address: string): boolean;
}

/** A source that was handing its data over cannot know whether its destination has been told to start. */
function mayRunElsewhere({ order }: Copy, { heard }: Surroundings): boolean {
  if (order?.intent !== "handOver" || !order.move?.copiesData) return false;
  const destination = heard.get(order.move.to);
  const told = destination?.held?.units.find(({ unitId }) => unitId === order.unitId);
  return !destination || (destination.isAhead && !told);
}

function isAsStored(record: Stored, copies: readonly Copy[], around: Surroundings): boolean {
  const [latest] = copies;
  const atHome = copies.find(({ address }) => address === record.home);
  if (atHome ? mayRunElsewhere(atHome, around) : around.heard.get(record.home)?.isAhead) return false;
  if (!latest?.witness.isAhead || latest.memo.generation < record.generation) return true;
  return latest.memo.generation === record.generation && latest.memo.home === record.home;
}

/** In doubt, a unit that keeps data stays where its data is, and does not start. */
export function judge(record: Stored | undefined, copies: readonly Copy[], around: Surroundings): Verdict {
  if (record && isAsStored(record, copies, around)) return { kind: "asStored" };
  const [latest] = copies;
  if (!latest) return { kind: "gone" };
  const { home } = latest.memo;
  const atHome = copies.find(({ address }) => address === home);
  const withData = copies.find(holdsKeptData);
  if (atHome && (atHome.report?.hasData || !withData)) {
    const halt = mayRunElsewhere(atHome, around);
    return { kind: "at", home, by: latest, sure: !halt, halt };
  }
  const homeIsSilent = !around.heard.has(home) && around.isKnown(home);
  if (withData && !(homeIsSilent && latest.order?.intent === "receive")) {
    const halt = withData.order?.intent !== "run" || withData.report?.health.pid === undefined;
    return { kind: "at", home: withData.address, by: withData, sure: false, halt };
  }
  return homeIsSilent ? { kind: "at", home, by: latest, sure: false, halt: false } : { kind: "gone" };
}
