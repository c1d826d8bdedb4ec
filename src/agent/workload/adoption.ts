import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepEqual, pickBy } from "remeda";
import { damagedRecord } from "./ending.js";
import { appendEntry, isWhole, JOURNAL_SUFFIX, type Journal, parseEntries } from "./journal.js";
import type { Logs } from "./logs.js";
import { findSurvivors, type Survivor } from "./survivors.js";

interface Scene {
  readonly bootId: string;
  readonly logs: Logs;
  fault(error: unknown): void;
}

export function idOf(file: string): string {
  return decodeURIComponent(basename(file, JOURNAL_SUFFIX));
}

/** What runs outranks what is written, so that no damage to a journal lets it start twice. */
function mend(id: string, written: Partial<Journal>, { launch, facts }: Survivor, bootId: string): Journal {
  const { wrapper, ...others } = pickBy(facts, (fact) => fact !== undefined);
  const carried = parseEntries(`${launch}\n`);
  // After the command has exited, the oldest child is only one that it left behind.
  const later = written.exitStatus === undefined && !written.main ? others : { ...others, main: written.main };
  return { startedAt: Date.now(), log: id, ...later, ...written, ...carried, ...(wrapper && { wrapper }), bootId };
}

/** The journals of all that earlier agents launched, by id. Damaged ones are rebuilt, or given an ending. */
export function recoverJournals(folder: string, { bootId, logs, fault }: Scene): Map<string, Journal> {
  const survivors = findSurvivors(folder);
  const files = readdirSync(folder).filter((file) => file.endsWith(JOURNAL_SUFFIX));
  const journals = new Map<string, Journal>();
  for (const file of new Set([
    ...files,
    ...[...survivors].flatMap(([file, { hasWrapper }]) => (hasWrapper ? file : [])),
  ])) {
    const [id, path, survivor] = [idOf(file), join(folder, file), survivors.get(file)];
    const text = existsSync(path) ? readFileSync(path, "utf8") : "";
    const written = parseEntries(text);
    let journal: Journal;
    if (survivor && !written.ending) journal = mend(id, written, survivor, bootId);
    else if (isWhole(written)) journal = written;
    else if (logs.wasUsed(id))
      journal = { bootId, startedAt: Date.now(), log: id, ending: written.ending ?? damagedRecord() };
    else {
      // Its first line was never finished, so the command never ran; or it ran, and is over.
      rmSync(path);
      continue;
    }
    journals.set(id, journal);
    if (
      isDeepEqual(
        pickBy(journal, (value) => value !== undefined),
        written,
      )
    )
      continue;
    try {
      if (!text.endsWith("\n")) appendFileSync(path, "\n", { mode: 0o600 });
      appendEntry(path, journal);
      if (!isWhole(written)) fault(`${path} was damaged, and has been rebuilt`);
    } catch (error) {
      fault(error);
    }
  }
  return journals;
}
