import { gatekeeperOf } from "../root/access/gatekeeper.js";
import type { CommandOptions } from "../root/core/root.js";
import type { TokenRecord } from "../root/core/tokens/token-record.js";
import type { RootService } from "../root/root-service.js";
import { warning } from "./admin/context.js";
import { runAdmin } from "./admin/run.js";
import { SqlError, sqlErrorOf } from "./errors.js";
import type { Limits } from "./limits.js";
import { checkPrivilege } from "./privileges.js";
import { DONE, INTEGER, type Result, type Rows, TEXT, type Warning } from "./results.js";
import type { Variable } from "./select/contract.js";
import type { Engines } from "./select/engines.js";
import { listingFor, queryFor } from "./show.js";
import { blockOf, type Query } from "./syntax/query-tree.js";
import type { Assignment, Statement } from "./syntax/statement.js";
import { serverVersion, setVariable, systemVariables, variableOf } from "./variables.js";
import { checkSchema, SCHEMA } from "./views/catalogue.js";
import type { Contents } from "./views/view.js";

/** What all sessions share. */
export interface Backend {
  readonly service: RootService;
  readonly engines: Engines;
  readonly limits: Limits;
  readonly version: string;
  /** The open connections, for KILL. */
  readonly connections: Map<number, { readonly caller: TokenRecord | undefined; kill(queryOnly: boolean): void }>;
}

const WARNING_COLUMNS = [
  { name: "Level", type: TEXT },
  { name: "Code", type: INTEGER },
  { name: "Message", type: TEXT },
];

/** One client's variables and warnings, and the running of its statements one after another. */
export class Session {
  private readonly variables: Map<string, Variable>;
  private warnings: readonly Warning[] = [];
  private running = new AbortController();

  constructor(
    private readonly backend: Backend,
    id: number,
    readonly caller: TokenRecord,
  ) {
    this.variables = systemVariables(backend.version, backend.limits);
    const version = serverVersion(backend.version);
    const user = `root@${backend.service.peek((state) => state.tenants.find(caller.tenantId)?.name) ?? "sys"}`;
    const functions = {
      database: SCHEMA,
      schema: SCHEMA,
      user,
      current_user: user,
      version,
      connection_id: id,
    };
    for (const [name, value] of Object.entries(functions)) this.variables.set(`${name}()`, variableOf(value));
  }

  async run(statement: Statement, idempotency?: CommandOptions["idempotency"]): Promise<Result> {
    const { service } = this.backend;
    gatekeeperOf(service).recheck(this.caller);
    service.peek((state) => checkPrivilege(state, this.caller, statement));
    this.running = new AbortController();
    const result = await this.dispatch(statement, { actor: this.caller.name, idempotency });
    if (statement.kind !== "warnings") this.warnings = result.warnings;
    return result;
  }

  /** Keeps the error for SHOW WARNINGS. */
  fail(thrown: unknown): SqlError {
    const error = sqlErrorOf(thrown);
    this.warnings = [{ level: "Error", code: error.number, message: error.message }];
    return error;
  }

  describe(query: Query): Promise<Rows> {
    this.running = new AbortController();
    return this.select(query, undefined, true);
  }

  interrupt(): void {
    this.running.abort(new SqlError("interrupted", "the query was interrupted"));
  }

  private select(query: Query, listing?: Contents, describe: boolean = false): Promise<Rows> {
    const { engines, limits } = this.backend;
    return engines.run(
      { query, variables: this.variables, describe },
      { limitMs: limits.queryMs, signal: this.running.signal, listing, tenantId: this.caller.tenantId },
    );
  }

  private async set(assignments: readonly Assignment[]): Promise<Result> {
    const warnings: Warning[] = [];
    for (const { name, value } of assignments) {
      // What drivers set when they connect is plain, and should not start an engine.
      const isPlain = value.kind === "literal" && value.type !== "null" && name.startsWith("@@");
      const result = isPlain ? undefined : await this.select(blockOf([{ kind: "one", name, expression: value }]));
      const variable = {
        type: result?.columns[0]?.type ?? TEXT,
        text: isPlain ? value.text : (result?.rows[0]?.[0] ?? null),
      };
      if (!setVariable(this.variables, name, variable))
        warnings.push(warning(`setting ${name} has no effect in Ballast`));
    }
    return { ...DONE, warnings };
  }

  private async dispatch(statement: Statement, options: CommandOptions): Promise<Result> {
    const { service, connections } = this.backend;
    switch (statement.kind) {
      case "select":
        return { ...DONE, ...(await this.select(statement.query)) };
      case "show": {
        const listing = await service.read((state) => listingFor(statement, state, this.variables));
        return { ...DONE, ...(await this.select(queryFor(statement, listing), listing)) };
      }
      case "admin":
        return { ...DONE, warnings: await runAdmin(service, statement.statement, options) };
      case "set":
        return this.set(statement.assignments);
      case "use":
        checkSchema(statement.database);
        return DONE;
      case "kill": {
        const connection = connections.get(statement.connection);
        if (!connection) throw new SqlError("unknownConnection", `there is no connection ${statement.connection}`);
        if (this.caller.scope !== "admin" && connection.caller?.id !== this.caller.id)
          throw new SqlError("notOwner", `connection ${statement.connection} is another token's`);
        connection.kill(statement.queryOnly);
        return DONE;
      }
      case "warnings": {
        const shown = this.warnings.filter(({ level }) => level === "Error" || !statement.errorsOnly);
        return {
          ...DONE,
          columns: WARNING_COLUMNS,
          rows: shown.map(({ level, code, message }) => [level, String(code), message]),
        };
      }
      case "transaction":
        return {
          ...DONE,
          warnings: [warning(`${statement.word} has no effect: each statement is committed by itself`)],
        };
    }
  }
}
