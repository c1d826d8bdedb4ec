import { type Connection, createConnection, type RowDataPacket, type SslOptions } from "mysql2/promise";
import { QUERIES, type QueryName } from "../../advisors/oceanbase/queries.js";
import { type Survey, surveyOf } from "../../advisors/oceanbase/survey.js";
import { MAX_ROWS, type Table } from "../../advisors/oceanbase/table.js";
import { joinAddress } from "../../model/address.js";
import { codeOf, messageOf, OperationError } from "../../model/errors.js";
import { readText } from "../../platform/read-text.js";
import type { Target } from "./url.js";

const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 60_000;

async function passwordFor({ user, host }: Target): Promise<string> {
  const given = process.env.BALLAST_MYSQL_PASSWORD ?? process.env.MYSQL_PWD;
  if (given !== undefined || !process.stdin.isTTY) return given ?? "";
  const { default: ask } = await import("@inquirer/password");
  return ask({ message: `Password for ${user} at ${host}:`, toggleMask: false }, { output: process.stderr }).catch(
    () => {
      throw new OperationError("no password was typed");
    },
  );
}

async function tlsFor({ tlsMode, authorityFile }: Target): Promise<SslOptions | undefined> {
  if (tlsMode === "disabled") return undefined;
  const ca = authorityFile === undefined ? undefined : (await readText(authorityFile, 1)).text;
  return { ca, rejectUnauthorized: tlsMode === "verify_identity", verifyIdentity: tlsMode === "verify_identity" };
}

async function connectTo(target: Target, address: string): Promise<Connection> {
  const { host, port, user } = target;
  const options = { host, port, user, ssl: await tlsFor(target), password: await passwordFor(target) };
  try {
    return await createConnection({ ...options, connectTimeout: CONNECT_TIMEOUT_MS, flags: ["-LOCAL_FILES"] });
  } catch (error) {
    const hint =
      codeOf(error) === "ER_ACCESS_DENIED_ERROR" ? "; the password comes from BALLAST_MYSQL_PASSWORD, or a prompt" : "";
    throw new OperationError(`cannot log in to ${address} as ${user}: ${messageOf(error) || codeOf(error)}${hint}`);
  }
}

async function tableFrom(connection: Connection, name: QueryName): Promise<Table> {
  const query = QUERIES[name];
  const [rows, fields] = await connection.query<RowDataPacket[][]>({
    sql: `${query} LIMIT ${MAX_ROWS + 1}`,
    timeout: QUERY_TIMEOUT_MS,
    rowsAsArray: true,
    typeCast: (field) => field.string("utf8") ?? "NULL",
  });
  if (rows.length > MAX_ROWS) throw new Error(`it has more than the limit of ${MAX_ROWS} rows`);
  return {
    source: name,
    query,
    headings: fields.map((field) => field.name),
    rows: rows.map((cells, index) => ({ line: index + 1, cells: cells.map(String) })),
  };
}

/** Reads a running cluster, with SELECT alone. Only GV$OB_SERVERS must be readable. */
export async function surveyLive(target: Target): Promise<Survey> {
  const address = joinAddress(target.host, target.port);
  const connection = await connectTo(target, address);
  const tables: Table[] = [];
  const refusals: string[] = [];
  try {
    for (const name of Object.keys(QUERIES) as QueryName[]) {
      try {
        tables.push(await tableFrom(connection, name));
      } catch (error) {
        const cause = `${name} could not be read: ${messageOf(error)}`;
        const wasAnswered = error instanceof Error && "sqlState" in error && error.sqlState !== undefined;
        if (!wasAnswered) throw new OperationError(`${address}: ${cause}`);
        if (name === "GV$OB_SERVERS")
          throw new OperationError(`${address}: ${cause}; log in to the sys tenant of OceanBase 4`);
        refusals.push(cause);
      }
    }
    await connection.end();
  } finally {
    connection.destroy();
  }
  const survey = surveyOf(tables, address);
  return { ...survey, assumed: [...refusals.map((message) => ({ message })), ...survey.assumed] };
}
