import { type Command, Option } from "commander";
import { InputError } from "../../model/errors.js";
import { formatDuration, parseDurationMs } from "../../model/quantities.js";
import { CREATABLE_SCOPES, SCOPES, type Scope } from "../../model/scopes.js";
import type { TokenView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { oneAddress, parseName } from "../live/flags.js";
import { JSON_OPTION, newCommand, parsed } from "../options.js";
import { printProgress, printResult, printWarning } from "../output.js";
import { renderTime } from "../render/events.js";
import { table } from "../render/table.js";

interface CreateFlags {
  readonly scope?: (typeof CREATABLE_SCOPES)[number];
  readonly tenant?: string;
  readonly server?: string;
  readonly expiresIn?: number;
  readonly json?: boolean;
}

function renderTokens(tokens: readonly TokenView[]): string {
  if (tokens.length === 0) return "There are no such tokens.";
  const rows = tokens.map(({ name, scope, tenant, server, createdAt, createdBy, expiresAt }) => {
    const expiry = expiresAt === undefined ? "never" : renderTime(expiresAt);
    return [name, scope, tenant ?? server, renderTime(createdAt), createdBy, expiry];
  });
  return table(["NAME", "SCOPE", "FOR", "CREATED", "BY", "EXPIRES"], rows);
}

async function create(name: string, { scope: given, tenant, server, expiresIn, json }: CreateFlags): Promise<void> {
  const scope = given ?? (tenant && "tenant") ?? (server && "join");
  if (!scope) throw new InputError("say what it is for, with --scope admin, read or join, or with --tenant");
  const life = expiresIn === undefined ? undefined : formatDuration(expiresIn);
  const created = await connect().createToken({ name, scope, tenant, server, expiresIn: life });
  created.warnings.forEach(printWarning);
  const until = created.expiresAt === undefined ? "it is revoked" : renderTime(created.expiresAt);
  printProgress(`Token ${name}, of scope ${scope}, works until ${until}. It is shown only this once.`);
  printResult({ json }, created, ({ token }) => token);
}

function createCommand(): Command {
  return newCommand(
    "create",
    "Make a token, and print its secret. Clients and agents read it from BALLAST_TOKEN.",
    "ballast token create grafana --scope read",
    "ballast token create acme-ci --tenant acme --expires-in 90d",
    "ballast token create rack-7 --scope join",
  )
    .argument("<name>", "what events will call it", parsed("NAME", parseName))
    .addOption(new Option("--scope <scope>", "what it may do").choices(CREATABLE_SCOPES))
    .option("--tenant <name>", "a tenant token, for this tenant")
    .option("--server <address>", "a join token for this address alone, which may replace its disk", oneAddress)
    .option(
      "--expires-in <duration>",
      "how long it works (default: until revoked; 1h for a join token)",
      parsed("--expires-in", parseDurationMs),
    )
    .option(...JSON_OPTION)
    .action(create);
}

export function command(): Command {
  const list = newCommand("list", "List the tokens that work.", "ballast token list --scope admin")
    .addOption(new Option("--scope <scope>", "only those of this scope").choices(SCOPES))
    .option(...JSON_OPTION)
    .action(async ({ scope, json }: { scope?: Scope; json?: boolean }) =>
      printResult({ json }, await connect().tokens({ scope }), ({ tokens }) => renderTokens(tokens)),
    );
  const revoke = newCommand("revoke", "End a token at once, with all that is open under it.", "ballast token revoke ci")
    .argument("<name>", "its name, as `ballast token list` shows it")
    .option(...JSON_OPTION)
    .action(async (name: string, options) =>
      printResult(options, await connect().revokeToken({ name }), () => `Revoked ${name}.`),
    );
  return newCommand("token", "Make, list and revoke tokens.", "ballast token create grafana --scope read")
    .addCommand(createCommand())
    .addCommand(list)
    .addCommand(revoke);
}
