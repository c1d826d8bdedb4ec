import { parseAddress } from "../model/address.js";
import type { Move } from "../model/plan.js";
import { counted } from "../model/text.js";

export interface Script {
  /** Lines of comment above the statements, and below them. */
  readonly preface: readonly string[];
  readonly afterword: readonly string[];
  readonly moves: readonly Move[];
  describeUnit(id: number): string;
}

/**
 * Names come from exports, so a comment must hold whatever they are. A line break would end it, and some clients
 * act on a semicolon, a backslash or a quote wherever it stands.
 */
function comment(text: string): string {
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

function waveLines(moves: readonly Move[], title: string, script: Script): string[] {
  return [
    "",
    comment(`${title}: ${counted(moves.length, "move")}.`),
    ...moves.flatMap(({ unit, from, to, reason }) => [
      comment(`${script.describeUnit(unit)}, from ${from}: ${reason}`),
      // An address has no quote or backslash in it.
      `ALTER SYSTEM MIGRATE UNIT ${unit} DESTINATION '${parseAddress(to)}';`,
    ]),
    comment("WAIT: repeat this query until it returns no rows."),
    waitQuery(moves),
  ];
}

/** A script for a DBA to review, and to run wave by wave. Without moves it has no statement. */
export function scriptText(script: Script): string {
  const waves = new Map<number, Move[]>(script.moves.map((move) => [move.wave, []]));
  for (const move of script.moves) waves.get(move.wave)?.push(move);
  const [preface, afterword] = [script.preface.map(comment), script.afterword.map(comment)];
  if (waves.size === 0) return [...preface, "", ...afterword].join("\n").trimEnd();
  return [
    ...preface,
    "",
    comment("Run this in the sys tenant, one wave at a time. It does not wait by itself."),
    comment("A wave's moves may start together, or a few at a time to spare the network."),
    "ALTER SYSTEM SET enable_rebalance = false;",
    ...[...waves.values()].flatMap((moves, index) => waveLines(moves, `Wave ${index + 1} of ${waves.size}`, script)),
    "",
    ...afterword,
    comment("To switch balancing on again:"),
    "-- ALTER SYSTEM SET enable_rebalance = true;",
  ].join("\n");
}
