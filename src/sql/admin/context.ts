import { InputError } from "../../model/errors.js";
import { NAME_PATTERN, NAME_RULE } from "../../model/tenant.js";
import type { RootState } from "../../root/core/state/state.js";
import { SqlError } from "../errors.js";
import type { Warning } from "../results.js";
import type { AdminStatements } from "../syntax/admin-tree.js";

/** Each carries a statement out on the state, and gives its warnings. */
export type Handlers<Kinds extends keyof AdminStatements> = {
  [Kind in Kinds]: (state: RootState, statement: AdminStatements[Kind]) => Warning[];
};

export function warning(message: string): Warning {
  return { level: "Warning", code: new SqlError("noEffect", message).number, message };
}

export function inert(names: readonly string[]): Warning[] {
  return names.map((name) => warning(`${name} is stored and shown, but has no effect in Ballast`));
}

export function checkedName(name: string): string {
  if (NAME_PATTERN.test(name)) return name;
  throw new InputError(`'${name.slice(0, 80)}' will not do: ${NAME_RULE}`);
}
