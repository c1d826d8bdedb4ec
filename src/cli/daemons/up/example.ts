import { chmodSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import type { Client } from "../../../client/client.js";

const NOTES_SERVER = fileURLToPath(new URL("../../../../examples/notes-server.js", import.meta.url));
/** Twelve units share out evenly over three servers and over four, and fill a third of three servers' CPU. */
const UNITS_TO_FILL_A_SERVER = 12;

/** A checkout that was made under a strict umask is closed to the tenants' own users. */
function openToTenants(path: string, bits: number): void {
  const { mode } = statSync(path);
  if (process.geteuid?.() === 0 && (mode & bits) !== bits) chmodSync(path, mode | bits);
}

/** Sized from the servers, so that a fourth one receives units on a laptop and on a large machine alike. */
export async function createExample(
  client: Client,
  servers: number,
  capacity: { milliCpu: number; memoryMb: number },
): Promise<void> {
  openToTenants(dirname(NOTES_SERVER), 0o055);
  openToTenants(NOTES_SERVER, 0o044);
  const cpu = Math.max(1, Math.floor(capacity.milliCpu / UNITS_TO_FILL_A_SERVER)) / 1000;
  const notes = (units: number, keepData: boolean): object => ({
    unit: { cpu, memory: "96M" },
    units: Math.min(units, servers),
    service: { command: [process.execPath, NOTES_SERVER], keepData },
  });
  const batch = { unit: { cpu, memory: capacity.memoryMb >= 1024 ? "512M" : "256M" } };
  await client.setParameters({ values: { task_minimum_memory: "128M", task_increment_memory: "128M" } });
  const withData = { notes: notes(2, true), orders: notes(2, true), carts: notes(2, true), users: notes(2, true) };
  await client.apply({ tenants: { batch, ...withData, wiki: notes(1, true), web: notes(2, false) } });
}
