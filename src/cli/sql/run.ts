import { post } from "../../client/client.js";
import { InputError } from "../../model/errors.js";
import { readText } from "../../platform/read-text.js";
import { SQL_PATH } from "../../protocol/api/paths.js";
import type { SqlAnswer } from "../../sql/route.js";
import { findRoot } from "../connect.js";
import { EXIT, print, printError, printJson, printWarning } from "../output.js";
import { table } from "../render/table.js";

const MAX_SCRIPT_MB = 1;
/** A syntax error and an empty script are bad input; every other error is a refusal. */
const BAD_INPUT_CODES = [1064, 1065];

function render({ columns, rows }: SqlAnswer["results"][number]): string {
  if (columns.length === 0) return "OK";
  const headings = columns.map(({ name, type }) => (/int|decimal|double/.test(type) ? `>${name}` : name));
  const cells = rows.map((row) => row.map((text) => text ?? "NULL"));
  return table(headings, cells);
}

export async function runSql({ execute, json }: { execute?: string; json?: boolean }): Promise<void> {
  if (execute === undefined && process.stdin.isTTY)
    throw new InputError("give statements with -e or on standard input; for a prompt, use the mariadb client");
  const sql = execute ?? (await readText("-", MAX_SCRIPT_MB)).text;
  const answer = (await post(findRoot, SQL_PATH, { sql })) as SqlAnswer;
  if (json) printJson(answer);
  for (const result of answer.results) {
    if (!json) print(render(result));
    for (const { code, message } of result.warnings) printWarning(`${message} (${code})`);
  }
  if (!answer.error) return;
  const { code, sqlState, message } = answer.error;
  const place = answer.results.length > 0 ? ` in statement ${answer.results.length + 1}` : "";
  printError(`${code} (${sqlState})${place}: ${message}`);
  process.exitCode = BAD_INPUT_CODES.includes(code) ? EXIT.badInput : EXIT.failed;
}
