// POST /v1/sql: the same statements as on the SQL port, for clients of the HTTP API.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { Unreachable } from "../client/client.js";
import { InputError } from "../model/errors.js";
import { SQL_PATH } from "../protocol/api/paths.js";
import { errorView } from "../protocol/api/views.js";
import type { CommandOptions } from "../root/core/root.js";
import type { TokenRecord } from "../root/core/tokens/token-record.js";
import { callerOf, optionsOf } from "../root/http/guard.js";
import { SqlError } from "./errors.js";
import { LIMITS } from "./limits.js";
import { typeName } from "./results.js";
import { type Backend, Session } from "./session.js";
import { Cursor } from "./syntax/cursor.js";
import { parseStatement } from "./syntax/statement.js";

/** JSON may take six bytes for a character. */
const MAX_BODY_BYTES = 8 * LIMITS.packetBytes;

const input = z.strictObject({ sql: z.string().max(LIMITS.packetBytes) });
const output = z.object({
  results: z.array(
    z.object({
      columns: z.array(z.object({ name: z.string(), type: z.string() })),
      rows: z.array(z.array(z.string().nullable()).readonly()).readonly(),
      warnings: z.array(z.object({ level: z.string(), code: z.number(), message: z.string() })).readonly(),
    }),
  ),
  error: z.object({ code: z.number(), sqlState: z.string(), message: z.string() }).optional(),
});

export type SqlAnswer = z.infer<typeof output>;

async function runScript(
  backend: Backend,
  sql: string,
  caller: TokenRecord,
  { idempotency }: CommandOptions,
): Promise<SqlAnswer> {
  const [session, cursor] = [new Session(backend, 0, caller), new Cursor(sql)];
  const results: SqlAnswer["results"] = [];
  let bytes = 0;
  try {
    while (cursor.nextStatement()) {
      if (bytes > backend.limits.resultBytes) throw new SqlError("tooBig", "the results are too large for one answer");
      const key = idempotency && { ...idempotency, key: `${idempotency.key} ${results.length}` };
      const { columns, rows, warnings } = await session.run(parseStatement(cursor), key);
      results.push({ columns: columns.map(({ name, type }) => ({ name, type: typeName(type) })), rows, warnings });
      for (const row of rows) for (const text of row) bytes += 4 + (text?.length ?? 0);
      await nextTurn();
    }
    if (results.length === 0) throw new SqlError("emptyQuery", "there is no statement to run");
    return { results };
  } catch (thrown) {
    if (thrown instanceof Unreachable) throw thrown;
    const { number, sqlState, message } = session.fail(thrown);
    return { results, error: { code: number, sqlState, message } };
  }
}

/** `backend` is asked for late, because routes are added before the SQL port starts. */
export function addSqlRoute(app: FastifyInstance, backend: () => Backend | undefined): void {
  const summary = "Runs SQL statements in turn, up to the first that fails. Values are text, as MySQL prints them.";
  const schema = { operationId: "sql", summary, body: input, response: { 200: output, default: errorView } };
  app.post(SQL_PATH, { schema, bodyLimit: MAX_BODY_BYTES, config: { needs: "readOrTenant" } }, (request) => {
    const [body, running] = [input.safeParse(request.body), backend()];
    if (!body.success)
      throw new InputError(`the body is { "sql": TEXT }, with at most ${LIMITS.packetBytes} characters`);
    if (!running) throw new Unreachable("the root service is starting");
    return runScript(running, body.data.sql, callerOf(request), optionsOf(request));
  });
}
