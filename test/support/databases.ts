import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { splitAddress } from "../../src/model/address.js";
import { exampleTenant } from "./examples.js";
import { requireProgram } from "./programs.js";

const run = promisify(execFile);

function placeOf(address) {
  const { host, port } = typeof address === "string" ? splitAddress(address) : address;
  return ["-h", host, "-p", String(port)];
}

/** Asks the example's Redis with its own client. */
export async function redis(address, ...command: string[]) {
  requireProgram("redis-server", "redis-server");
  const { env } = exampleTenant("redis").service;
  const program = requireProgram("redis-cli", "redis-tools");
  return (await run(program, ["-e", ...placeOf(address), ...command], { env })).stdout.trim();
}

export function requirePostgresql(program: string) {
  return requireProgram(program, "postgresql", exampleTenant("postgresql").service.env.PATH.split(":"));
}

/** Asks the example's PostgreSQL with its own client. */
export async function psql(address, statement: string, password = exampleTenant("postgresql").service.env.PGPASSWORD) {
  const args = ["-XAtq", ...placeOf(address), "-U", "postgres", "-c", statement];
  return (await run(requirePostgresql("psql"), args, { env: { PGPASSWORD: password } })).stdout.trim();
}
