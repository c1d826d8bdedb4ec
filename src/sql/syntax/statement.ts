import { unsupported } from "../errors.js";
import type { AdminStatement } from "./admin-tree.js";
import type { Cursor } from "./cursor.js";
import { QueryParser } from "./query.js";
import { type Expression, literal, type Query } from "./query-tree.js";
import {
  parseAlterConfig,
  parseAlterPool,
  parseAlterTenant,
  parseCreate,
  parseDrop,
  parseResizeTenant,
} from "./resources.js";
import { parseAlterSystem } from "./system.js";

export interface Show {
  readonly kind: "show";
  readonly what: "PARAMETERS" | "DATABASES" | "TABLES" | "FULL TABLES" | "COLUMNS" | "VARIABLES" | "CREATE TENANT";
  /** The tenant, view or database that it is about. */
  readonly subject?: string | undefined;
  readonly like?: string | undefined;
  readonly where?: Expression | undefined;
}

export interface Assignment {
  /** With its `@` or `@@`. */
  readonly name: string;
  readonly value: Expression;
}

export type Statement =
  | Show
  | { readonly kind: "select"; readonly query: Query }
  | { readonly kind: "admin"; readonly statement: AdminStatement }
  | { readonly kind: "set"; readonly assignments: readonly Assignment[] }
  | { readonly kind: "use"; readonly database: string }
  | { readonly kind: "kill"; readonly connection: number; readonly queryOnly: boolean }
  | { readonly kind: "warnings"; readonly errorsOnly: boolean }
  | { readonly kind: "transaction"; readonly word: string };

const WRITES = ["INSERT", "UPDATE", "DELETE", "REPLACE", "TRUNCATE", "LOAD"];
const LACKING = ["EXPLAIN", "GRANT", "REVOKE", "CALL", "PREPARE", "EXECUTE", "LOCK", "FLUSH", "SAVEPOINT", "ANALYZE"];
const LACKING_OBJECTS = ["TABLE", "DATABASE", "SCHEMA", "VIEW", "INDEX", "USER", "TEMPORARY", "FUNCTION", "PROCEDURE"];
const LACKING_SHOWS = ["PROCESSLIST", "STATUS", "GRANTS", "ENGINES", "COLLATION", "INDEX", "PLUGINS", "TABLE"];

function parseAlter(cursor: Cursor): AdminStatement {
  const parsers = {
    SYSTEM: parseAlterSystem,
    "RESOURCE UNIT": parseAlterConfig,
    "RESOURCE POOL": parseAlterPool,
    "RESOURCE TENANT": parseResizeTenant,
    TENANT: parseAlterTenant,
  };
  return parsers[cursor.expect(...(Object.keys(parsers) as (keyof typeof parsers)[]))](cursor);
}

function viewName(cursor: Cursor): string {
  const first = cursor.name("a view");
  return cursor.skip(".") ? cursor.name("a view") : first;
}

function filter(cursor: Cursor): Pick<Show, "like" | "where"> {
  const word = cursor.accept("LIKE", "WHERE");
  if (word === "LIKE") return { like: cursor.value("a pattern in quotes", "string", "null").text };
  return { where: word && new QueryParser(cursor).expression() };
}

function parseShow(cursor: Cursor): Statement {
  const full = cursor.skip("FULL");
  if (!cursor.skip("GLOBAL")) cursor.skip("SESSION");
  if (LACKING_SHOWS.includes(cursor.keyword())) throw unsupported(`SHOW ${cursor.keyword()}`);
  const synonym = cursor.skip("SCHEMAS") ? "DATABASES" : cursor.skip("FIELDS") && "COLUMNS";
  const what =
    synonym ||
    cursor.expect("PARAMETERS", "WARNINGS", "ERRORS", "DATABASES", "TABLES", "COLUMNS", "VARIABLES", "CREATE TENANT");
  if (what === "WARNINGS" || what === "ERRORS") return { kind: "warnings", errorsOnly: what === "ERRORS" };
  if (what === "CREATE TENANT") return { kind: "show", what, subject: cursor.name("a tenant") };
  if (what === "COLUMNS") {
    cursor.expect("FROM", "IN");
    return { kind: "show", what, subject: viewName(cursor), ...filter(cursor) };
  }
  if (what === "TABLES") {
    const subject = cursor.accept("FROM", "IN") && cursor.name("a database");
    return { kind: "show", what: full ? "FULL TABLES" : what, subject, ...filter(cursor) };
  }
  const filtered = filter(cursor);
  if (what !== "PARAMETERS" || !cursor.accept("TENANT")) return { kind: "show", what, ...filtered };
  cursor.skip("=");
  return { kind: "show", what, ...filtered, subject: cursor.name("a tenant") };
}

function assignment(cursor: Cursor): Assignment {
  if (cursor.accept("NAMES", "CHARACTER SET", "CHARSET")) {
    const charset = cursor.name("a character set");
    if (!cursor.accept("COLLATE")) return { name: "@@character_set_client", value: literal("text", charset) };
    return { name: "@@collation_connection", value: literal("text", cursor.name("a collation")) };
  }
  cursor.refuse({ GLOBAL: "SET GLOBAL", PASSWORD: "SET PASSWORD" });
  const { kind, text } = cursor.value("a variable", "variable", "word");
  cursor.expect("=", ":=");
  const isBareWord = cursor.peek().kind === "word" && ["", ",", ";"].includes(cursor.keyword(1)) && text[0] !== "@";
  const isSystemWord = isBareWord || (text.startsWith("@@") && ["ON", "OFF", "DEFAULT"].includes(cursor.keyword()));
  const value = isSystemWord ? literal("text", cursor.take().text) : new QueryParser(cursor).expression();
  return { name: kind === "word" ? `@@${text}` : text, value };
}

function parseSet(cursor: Cursor): Statement {
  const inSession = (): Assignment => {
    if (!cursor.skip("SESSION")) cursor.skip("LOCAL");
    return assignment(cursor);
  };
  if (!cursor.skip("TRANSACTION") && !cursor.skip("SESSION TRANSACTION"))
    return { kind: "set", assignments: cursor.list(inSession) };
  const levels = ["READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
  cursor.list(() => cursor.expect("READ ONLY", "READ WRITE", ...levels.map((level) => `ISOLATION LEVEL ${level}`)));
  return { kind: "transaction", word: "SET TRANSACTION" };
}

function parseBody(cursor: Cursor): Statement {
  const keyword = cursor.keyword();
  if (["SELECT", "WITH", "("].includes(keyword)) return { kind: "select", query: new QueryParser(cursor).query() };
  if (WRITES.includes(keyword)) throw unsupported(`the views are read-only, so ${keyword}`);
  if (LACKING.includes(keyword)) throw unsupported(keyword);
  if (["CREATE", "ALTER", "DROP"].includes(keyword) && LACKING_OBJECTS.includes(cursor.keyword(1)))
    throw unsupported(`${keyword} ${cursor.keyword(1)}`);
  const transaction = ["BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK"].find((phrase) => cursor.skip(phrase));
  if (transaction) return { kind: "transaction", word: transaction };
  if (cursor.skip("KILL")) {
    const queryOnly = cursor.accept("QUERY", "CONNECTION") === "QUERY";
    return { kind: "kill", queryOnly, connection: cursor.wholeNumber("a connection id") };
  }
  const word = cursor.expect("SELECT", "SHOW", "CREATE", "ALTER", "DROP", "SET", "USE", "DESC", "DESCRIBE");
  if (word === "SHOW") return parseShow(cursor);
  if (word === "SET") return parseSet(cursor);
  if (word === "USE") return { kind: "use", database: cursor.name("a database") };
  if (word.startsWith("DESC")) return { kind: "show", what: "COLUMNS", subject: viewName(cursor) };
  return {
    kind: "admin",
    statement: (word === "CREATE" ? parseCreate : word === "DROP" ? parseDrop : parseAlter)(cursor),
  };
}

/** Reads one whole statement, and stops at its terminator. */
export function parseStatement(cursor: Cursor): Statement {
  const statement = parseBody(cursor);
  if (!cursor.atStatementEnd) throw cursor.error("the end of the statement");
  return statement;
}
