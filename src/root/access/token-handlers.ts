// The routes that make, show and revoke tokens. A secret leaves in the answer alone: no command is given one, or gives one.
import type { CommandOptions } from "../core/root.js";
import type { RootState } from "../core/state/state.js";
import { admitAgent } from "../core/tokens/agent-tokens.js";
import { createSignInCode, signIn, signOut } from "../core/tokens/sign-in.js";
import type { TokenRecord, Verifiers } from "../core/tokens/token-record.js";
import { createToken, replaceSecret, revokeToken } from "../core/tokens/tokens.js";
import { isValid } from "../core/tokens/validity.js";
import type { Handlers } from "../http/route-handlers.js";
import type { RootService } from "../root-service.js";
import { tokenView } from "../views/tokens.js";
import { Denied } from "./denied.js";
import { gatekeeperOf } from "./gatekeeper.js";
import { newSecret, verifiersOf } from "./secrets.js";

/** A restored root waits to hear from its agents, and they may need tokens to be heard. */
function execute<Result>(
  service: RootService,
  command: (state: RootState) => Result,
  options: CommandOptions,
): Promise<Result> {
  return service.execute(command, { ...options, whileRecovering: true });
}

async function issue(
  service: RootService,
  secret: string,
  create: (state: RootState, verifiers: Verifiers) => number,
  options: CommandOptions,
): Promise<TokenRecord> {
  const verifiers = verifiersOf(secret);
  const id = await execute(service, (state) => create(state, verifiers), options);
  return execute(service, (state) => replaceSecret(state, id, verifiers), { actor: options.actor });
}

function warningsFor(state: RootState, { tenantId }: TokenRecord): string[] {
  const tenant = state.tenants.find(tenantId);
  const users = [tenant?.settings.user, tenant?.settings.service?.user];
  if (!tenant || !users.includes("root")) return [];
  return [`tenant ${tenant.name} has \`user: root\`, so this token can do anything on its servers`];
}

function signInHandlers(service: RootService): Pick<Handlers, "signInCode" | "signIn" | "signOut"> {
  return {
    signInCode: async ({ readOnly }, options, { caller }) => {
      const code = newSecret("code");
      const create = (state: RootState, verifiers: Verifiers): number =>
        createSignInCode(state, caller(), readOnly ? "read" : "admin", verifiers);
      return { code, expiresAt: (await issue(service, code, create, options)).expiresAt ?? 0 };
    },
    signIn: async ({ code }, _, { address }) => {
      const spent = new Denied("unauthorized", "this link was used already, or has expired; run `ballast console`");
      const found = await gatekeeperOf(service).find(code, address);
      if (found?.signIn?.stage !== "code") throw spent;
      const token = newSecret(found.scope);
      const exchange = (state: RootState): void => {
        if (state.tokens.find(found.id) !== found || !isValid(state, found)) throw spent;
        signIn(state, found, verifiersOf(token));
      };
      await execute(service, exchange, { actor: found.name });
      return { token };
    },
    signOut: async (_, options, { caller }) => {
      // A token that was pasted into the console is left as it is.
      if (caller().signIn) await execute(service, (state) => signOut(state, caller()), options);
      return { name: caller().name };
    },
  };
}

export function tokenHandlers(
  service: RootService,
): Pick<Handlers, "token" | "tokens" | "createToken" | "revokeToken" | "join" | "signInCode" | "signIn" | "signOut"> {
  return {
    ...signInHandlers(service),
    token: (_, __, { caller }) => service.read((state) => tokenView(state, caller())),
    tokens: ({ scope }) =>
      service.read((state) => ({
        tokens: state.tokens
          .all()
          .filter((token) => token.scope === (scope ?? token.scope) && isValid(state, token))
          .map((token) => tokenView(state, token)),
      })),
    createToken: async ({ expiresIn: lifeMs, ...request }, options) => {
      const token = newSecret(request.scope);
      const create = (state: RootState, verifiers: Verifiers): number =>
        createToken(state, { ...request, lifeMs }, verifiers);
      const record = await issue(service, token, create, options);
      return service.read((state) => ({ ...tokenView(state, record), token, warnings: warningsFor(state, record) }));
    },
    revokeToken: async ({ name }, options) => {
      await execute(service, (state) => revokeToken(state, name), options);
      return { name };
    },
    // Joining again replaces the token, so a repeated request needs no receipt.
    join: async (agent, { actor }, { caller }) => {
      const token = newSecret("agent");
      await execute(service, (state) => admitAgent(state, caller(), agent, verifiersOf(token)), { actor });
      return { token };
    },
  };
}
