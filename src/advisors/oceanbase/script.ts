import { parseAddress, splitAddress } from "../../model/address.js";
import type { Move } from "../../model/plan.js";
import { counted } from "../../model/text.js";
import type { Settings } from "./queries.js";

const WAIT = "WAIT: repeat this query until it returns no rows.";

/** A statement holds no text from an export but addresses and plain names. */
export type Line = { readonly note: string } | { readonly sql: string };

export interface Script {
  /** Lines of comment above the statements, and below them. */
  readonly preface: readonly string[];
  readonly afterword: readonly string[];
  readonly moves: readonly Move[];
  /** What runs once the moves have ended. */
  readonly finale?: readonly Line[];
  /** The verdict, unless it is a plain yes. */
  readonly lastLine?: string;
  describeUnit(id: number): string;
}

/**
 * Names come from exports, so a comment must hold whatever they are. A line break would end it, and some clients
 * act on a semicolon, a backslash or a quote wherever it stands.
 */
export function comment(text: string): string {
  const inert = text
    .replace(
      /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\\]/gu,
      (char) => `<U+${(char.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}>`,
    )
    .replace(/;$/, "")
    .replaceAll(";", ",")
    .replace(/\/(?=\*)/g, "/ ");
  return `-- ${inert}`.trimEnd();
}

/** The books let go of the source first, and the source drops its copy later. A move into that room needs both. */
function waitQuery(moves: readonly Move[]): string {
  const rows = (view: string): string =>
    `SELECT UNIT_ID, SVR_IP, SVR_PORT FROM oceanbase.${view} WHERE UNIT_ID IN (${moves.map((move) => move.unit).join(", ")})`;
  return `${rows("DBA_OB_UNITS")} AND MIGRATE_FROM_SVR_IP IS NOT NULL\nUNION ALL\n${rows("GV$OB_UNITS")} AND STATUS <> 'NORMAL';`;
}

function migration({ unit, to }: Move): string {
  // An address has no quote or backslash in it.
  return `ALTER SYSTEM MIGRATE UNIT ${unit} DESTINATION '${parseAddress(to)}';`;
}

/** `byHand` are moves off a dead server, which may end only once that is being deleted. */
export function deletionLines(
  servers: readonly string[],
  byHand: readonly Move[],
  settings: Settings,
  isDeleting: (address: string) => boolean,
): Line[] {
  const fresh = servers.filter((address) => !isDeleting(address)).map((address) => `'${parseAddress(address)}'`);
  const rows = servers.map(splitAddress).map(({ host, port }) => `(SVR_IP = '${host}' AND SVR_PORT = ${port})`);
  const switchOn = [
    { note: "No replica is rebuilt while this is off." },
    { sql: "ALTER SYSTEM SET enable_rereplication = true;" },
  ];
  const deletion = [
    { note: "This moves every unit that is left, and then takes the server out of the cluster for good." },
    { sql: `ALTER SYSTEM DELETE SERVER ${fresh.join(", ")};` },
  ];
  return [
    ...(settings.enable_rereplication ? [] : switchOn),
    ...byHand.map((move) => ({ sql: migration(move) })),
    ...(fresh.length > 0 ? deletion : []),
    { note: WAIT },
    { sql: `SELECT SVR_IP, SVR_PORT, STATUS FROM oceanbase.DBA_OB_SERVERS WHERE ${rows.join(" OR ")};` },
  ];
}

function waveLines(moves: readonly Move[], title: string, script: Script): string[] {
  return [
    "",
    comment(`${title}: ${counted(moves.length, "move")}.`),
    ...moves.flatMap((move) => [
      comment(`${script.describeUnit(move.unit)}, from ${move.from}: ${move.reason}`),
      migration(move),
    ]),
    comment(WAIT),
    waitQuery(moves),
  ];
}

/** A script for a DBA to review, and to run wave by wave. */
export function scriptText(script: Script): string {
  const waves = new Map<number, Move[]>(script.moves.map((move) => [move.wave, []]));
  for (const move of script.moves) waves.get(move.wave)?.push(move);
  const [preface, afterword] = [script.preface.map(comment), script.afterword.map(comment)];
  const statements = (script.finale ?? []).map((line) => ("sql" in line ? line.sql : comment(line.note)));
  const finale = statements.length > 0 ? ["", ...statements] : [];
  const last = script.lastLine === undefined ? [] : [comment(script.lastLine)];
  if (waves.size === 0) return [...preface, ...finale, "", ...afterword, ...last].join("\n").trimEnd();
  return [
    ...preface,
    "",
    comment("Run this in the sys tenant, one wave at a time. It does not wait by itself."),
    comment("A wave's moves may start together, or a few at a time to spare the network."),
    "ALTER SYSTEM SET enable_rebalance = false;",
    ...[...waves.values()].flatMap((moves, index) => waveLines(moves, `Wave ${index + 1} of ${waves.size}`, script)),
    ...finale,
    "",
    ...afterword,
    comment("To switch balancing on again:"),
    "-- ALTER SYSTEM SET enable_rebalance = true;",
    ...last,
  ].join("\n");
}
