import { forbidden } from "../root/access/denied.js";
import type { RootState } from "../root/core/state/state.js";
import type { TokenRecord } from "../root/core/tokens/token-record.js";
import type { Statement } from "./syntax/statement.js";

/** Which rows a query sees is settled by each view, and whose connection may be killed by KILL itself. */
export function checkPrivilege(state: RootState, caller: TokenRecord, statement: Statement): void {
  if (caller.scope === "admin") return;
  if (statement.kind === "admin") throw forbidden(caller, "change the cluster through SQL");
  if (statement.kind !== "show" || caller.scope !== "tenant") return;
  const own = state.tenants.find(caller.tenantId)?.name;
  const namesTenant = statement.what === "CREATE TENANT" || statement.what === "PARAMETERS";
  if (namesTenant && (statement.subject ?? own) !== own) throw forbidden(caller, `reach any tenant but ${own}`);
}
