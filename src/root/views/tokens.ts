import type { TokenView } from "../../protocol/api/views.js";
import type { RootState } from "../core/state/state.js";
import type { TokenRecord } from "../core/tokens/token-record.js";

export function tokenView(state: RootState, token: TokenRecord): TokenView {
  const { name, scope, tenantId, server, createdAt, createdBy, expiresAt } = token;
  return { name, scope, tenant: state.tenants.find(tenantId)?.name, server, createdAt, createdBy, expiresAt };
}
