// The only way in which a unit that keeps data starts without its latest data.

import { isCommitted } from "../../../model/migration.js";
import { formatBytes, formatElapsed } from "../../../model/quantities.js";
import { Refused } from "../../../model/refused.js";
import { failedRules } from "../../../planner/rules/fit.js";
import { place, refusalFor } from "../../../planner/rules/place.js";
import { copiesOf, homeOf, isLeftover } from "../copies/look-up.js";
import { beginOperation } from "../operations/begin.js";
import { bookAt, booksIn, demandOf } from "../state/ledger.js";
import { aboutUnit, currentHealth, holdsData, isAlive, unitLabel, unitNumbered } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { reissue } from "../units/orders.js";
import { refusalCodeFor, requireIdle } from "../units/placement.js";
import { fallBackToSource, replaceUnit } from "./replace.js";
import {
  isDoomed,
  isOwnEntry,
  ownerOfEntry,
  requireRestorable,
  reviewTrash,
  type Trashed,
  trashedAs,
} from "./trash.js";

const ENTRIES_NAMED = 5;

export interface GivingUp {
  /** The trash entry to start from. */
  readonly from?: string | undefined;
  readonly empty?: boolean | undefined;
  readonly stopped?: boolean | undefined;
}

export interface GivenUp {
  readonly server: string;
  readonly message: string;
  /** The copies that survive, and that it does not start from. */
  readonly copies: string[];
}

/** Newest first. */
function entriesInTrash(state: RootState, unit: UnitRecord): Trashed[] {
  return state.servers
    .all()
    .flatMap((server) => server.trash.map((entry) => ({ server, entry })))
    .filter(
      ({ server, entry }) => entry.unitId === unit.id && isOwnEntry(state, entry, unit) && !isDoomed(server, entry),
    )
    .sort((a, b) => b.entry.trashedAt - a.entry.trashedAt);
}

function describeEntry(state: RootState, { server: { address }, entry }: Trashed): string {
  const size = entry.sizeBytes === undefined ? "" : `, ${formatBytes(entry.sizeBytes)}`;
  const age = formatElapsed(Math.max(0, state.now - entry.trashedAt));
  const silent = isAlive(state, address) ? "" : ", which is silent";
  return `${entry.id}${size}, put in the trash ${age} ago on ${address}${silent} (${entry.reason})`;
}

function describeSurvivors(state: RootState, unit: UnitRecord, except?: string): string[] {
  const trashed = entriesInTrash(state, unit).filter(({ entry }) => entry.id !== except);
  const older = trashed.length > ENTRIES_NAMED ? [`${trashed.length - ENTRIES_NAMED} older, in \`ballast trash\``] : [];
  const untrashed = copiesOf(state, unit.id)
    .filter((copy) => isLeftover(copy) && copy.toTrash && copy.migrationId !== undefined)
    .map(({ server }) => `the one that a move left on ${server}, once that agent has put it in the trash`);
  return [...untrashed, ...trashed.slice(0, ENTRIES_NAMED).map((entry) => describeEntry(state, entry)), ...older];
}

function refusalToStartEmpty(state: RootState, unit: UnitRecord): Refused {
  const copies = describeSurvivors(state, unit);
  const newest = entriesInTrash(state, unit).find(({ server }) => isAlive(state, server.address));
  const command = `ballast give-up ${unit.id}`;
  const survivors = copies.length === 0 ? "no other copy is known" : `older copies survive:\n  ${copies.join("\n  ")}`;
  const choices = [
    ...(newest ? [`To start from the newest within reach: \`${command} --from ${newest.entry.id}\``] : []),
    `To start it empty: \`${command} --empty\`; add --stopped to load a backup before it serves`,
  ];
  return new Refused("holds_data", [`${unitLabel(state, unit)} keeps data, and ${survivors}`, ...choices].join("\n"));
}

/** A move that has passed its commit point leaves its source's copy in place, until it releases it. */
function hasCopyAtSource(state: RootState, unit: UnitRecord): boolean {
  const move = state.activeMigrationOfUnit.first(unit.id);
  if (!move || !isCommitted(move.phase) || !move.copiesData) return false;
  return !state.servers.get(move.from).trash.some(({ migrationId }) => migrationId === move.id);
}

function startFrom(state: RootState, unit: UnitRecord, trashed: Trashed, reason: string): void {
  const { entry, server } = trashed;
  const label = unitLabel(state, unit);
  requireRestorable(state, trashed, unit);
  if (!isOwnEntry(state, entry, unit))
    throw new Refused("not_allowed", `${entry.id} holds the data of ${ownerOfEntry(entry)}, not that of ${label}`);
  if (server.node.zone !== unit.zone)
    throw new Refused("other_zone", `${entry.id} is in zone ${server.node.zone}, and ${label} is in ${unit.zone}`);
  if (isAlive(state, homeOf(state, unit))) requireIdle(state, unit);
  if (server.address !== homeOf(state, unit)) {
    // The copy has its disk already.
    const { size, ...rest } = demandOf(state, unit);
    const failed = failedRules(bookAt(state, server.address), { ...rest, size: { ...size, dataDiskMb: 0 } });
    if (failed.length > 0) {
      const refusal = {
        zone: unit.zone,
        size,
        servers: [{ server: server.address, failed }],
        largest: [],
        scattered: false,
      };
      const cure = failed.some(({ rule }) => rule === "status")
        ? `open it with \`ballast undrain ${server.address}\``
        : "make room there with `ballast migrate`";
      throw new Refused(
        "no_room_on_server",
        `${label} cannot start on ${server.address}, where ${entry.id} is; ${cure}`,
        refusal,
      );
    }
    replaceUnit(state, unit, server.address, { cause: "replace", reason });
  }
  // With its data on record, a restore that fails leaves it waiting, and never empty.
  reissue(state, unit.id, { restore: entry.id, created: true });
  reviewTrash(state, server.address);
}

function startEmpty(state: RootState, unit: UnitRecord, reason: string): void {
  if (isAlive(state, homeOf(state, unit))) {
    reissue(state, unit.id, { dataId: state.randomId(), created: false, revision: unit.revision + 1 });
    return;
  }
  const { size, ...rest } = demandOf(state, unit);
  const declared = state.configs.get(state.pools.get(unit.poolId).configId).size;
  const [books, demand] = [booksIn(state, unit.zone), { ...rest, size: { ...size, dataDiskMb: declared.dataDiskMb } }];
  const to = place(books, demand)?.server.address;
  if (to === undefined) {
    const refusal = refusalFor(unit.zone, books, demand);
    throw new Refused(refusalCodeFor(refusal), `no other server can take ${unitLabel(state, unit)}`, refusal);
  }
  replaceUnit(state, unit, to, { cause: "replace", reason });
}

export function giveUp(state: RootState, unitId: number, { from, empty, stopped }: GivingUp = {}): GivenUp {
  const before = unitNumbered(state, unitId);
  const [label, home] = [unitLabel(state, before), homeOf(state, before)];
  if (isAlive(state, home) && currentHealth(before)?.state !== "dataMissing")
    throw new Refused("not_allowed", `${label} is not waiting for its data: ${home} is alive and has it`);
  if (from !== undefined && empty) throw new Refused("not_allowed", "it can start from a copy or empty, not both");
  beginOperation(state, "giveUp", `unit ${unitId}`, { units: [unitId] });
  const reason = `an operator gave up its data on ${home}`;
  const atSource = hasCopyAtSource(state, before);
  const fellBack = fallBackToSource(state, before, reason);
  if (state.activeMigrationOfUnit.count(unitId) > 0)
    throw new Refused("already_migrating", `the last move of ${label} is still ending; try again shortly`);
  const unit = state.units.get(unitId);
  const trashed = from === undefined ? undefined : trashedAs(state, from, homeOf(state, unit));
  const resumes = fellBack && atSource && !trashed && !empty;
  if (trashed) startFrom(state, unit, trashed, reason);
  else if (!resumes && !empty && holdsData(state, before)) throw refusalToStartEmpty(state, unit);
  else if (!resumes) startEmpty(state, unit, reason);
  const after = stopped ? reissue(state, unitId, { stopped }) : state.units.get(unitId);
  const server = homeOf(state, after);
  const data = trashed ? `from ${trashed.entry.id}` : resumes ? "from the copy that its move left there" : "empty";
  const message = `${label} ${after.stopped ? "is set up, stopped," : "starts"} on ${server} ${data}: ${reason}`;
  state.record({ kind: "give_up_unit", severity: "warning", message, ...aboutUnit(state, after) });
  return { server, message, copies: describeSurvivors(state, after, from) };
}
