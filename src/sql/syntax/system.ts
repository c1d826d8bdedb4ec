// What follows ALTER SYSTEM.
import { unsupported } from "../errors.js";
import type { AdminStatement, ParameterSetting, ServerAction, ZoneAction } from "./admin-tree.js";
import type { Cursor } from "./cursor.js";
import { eachOption, optionValue } from "./resources.js";

const ACTIONS = ["ADD", "DELETE", "START", "STOP", "FORCE STOP", "ISOLATE"] as const;
const PHRASES = [
  "SET",
  "MIGRATE UNIT",
  "CANCEL MIGRATE UNIT",
  "CANCEL DELETE SERVER",
  ...ACTIONS.flatMap((action) => [`${action} SERVER`, `${action} ZONE`]),
  "ALTER ZONE",
  "CHANGE ZONE",
  "MODIFY ZONE",
];
const LACKING = ["MAJOR", "MINOR", "BOOTSTRAP", "BACKUP", "RESTORE", "FLUSH", "SWITCH", "ARCHIVELOG", "TRANSFER"];
const ADDRESS = "an address in quotes, like '127.0.0.1:2882'";

function setting(cursor: Cursor): ParameterSetting {
  const name = cursor.name("a parameter");
  cursor.expect("=");
  const { text: value } = optionValue(cursor);
  const clause = <Word extends string>(...words: Word[]): Word | undefined => {
    const word = cursor.accept(...words);
    if (word) cursor.skip("=");
    return word;
  };
  if (clause("COMMENT")) cursor.value("a string", "string");
  const scope = clause("SCOPE") && cursor.expect("MEMORY", "SPFILE", "BOTH");
  const kind = clause("SERVER", "ZONE", "TENANT");
  return { name, value, scope, target: kind && { kind, name: cursor.name(`a ${kind.toLowerCase()}`) } };
}

function zone(cursor: Cursor, action: ZoneAction): AdminStatement {
  const name = cursor.name("a zone");
  const options: Record<string, string> = {};
  if (action === "ALTER") cursor.accept("SET");
  if (action === "ALTER" || action === "ADD") {
    eachOption(cursor, ["REGION", "IDC", "ZONE_TYPE"], (option) => {
      options[option] = optionValue(cursor).text;
    });
  }
  if (action === "ALTER" && Object.keys(options).length === 0) throw cursor.error();
  return { kind: "zone", action, name, options };
}

function servers(cursor: Cursor, action: ServerAction): AdminStatement {
  const addresses = cursor.list(() => cursor.value(ADDRESS, "string").text);
  if (!cursor.accept("ZONE")) return { kind: "servers", action, addresses, zone: undefined };
  cursor.skip("=");
  return { kind: "servers", action, addresses, zone: cursor.name("a zone") };
}

function migrate(cursor: Cursor): AdminStatement {
  cursor.skip("=");
  const unit = cursor.wholeNumber("a unit id");
  cursor.expect("DESTINATION");
  cursor.skip("=");
  return { kind: "migrate", unit, destination: cursor.value(ADDRESS, "string").text };
}

export function parseAlterSystem(cursor: Cursor): AdminStatement {
  if (LACKING.includes(cursor.keyword())) throw unsupported(`ALTER SYSTEM ${cursor.keyword()}`);
  const phrase = cursor.keyword(1) === "=" ? "SET" : cursor.expect(...PHRASES);
  if (phrase === "SET") return { kind: "setParameters", settings: cursor.list(() => setting(cursor)) };
  if (phrase === "MIGRATE UNIT") return migrate(cursor);
  if (phrase === "CANCEL MIGRATE UNIT") return { kind: "cancelMigration", unit: cursor.wholeNumber("a unit id") };
  const action = ACTIONS.find((known) => phrase.startsWith(known));
  return phrase.endsWith("ZONE") ? zone(cursor, action ?? "ALTER") : servers(cursor, action ?? "CANCEL DELETE");
}
