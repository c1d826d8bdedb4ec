import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { expect } from "vitest";
import { parse } from "yaml";

export const IS_ROOT = userInfo().uid === 0;

export function exampleText(name: string) {
  return readFileSync(new URL(`../../examples/${name}.yaml`, import.meta.url), "utf8");
}

export function exampleTenant(name: string) {
  return parse(exampleText(name)).tenants[name];
}

/** Runs a command that must succeed, and gives what it printed. */
export async function succeed(cluster, args: string[], input = "") {
  const { code, stdout, stderr } = await cluster.ballast(args, input);
  expect(code, `ballast ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout.trim();
}

export async function applyExample(cluster, name: string) {
  await succeed(cluster, ["apply", "-", "--wait"], exampleText(name));
  return cluster.ready(name);
}

/** Moves a unit of a cluster of two to the other server. */
export async function moveAcross(cluster, unit) {
  const to = cluster.address(3 - cluster.agentAt(unit.server));
  await succeed(cluster, ["migrate", String(unit.id), to]);
  const [moved] = await cluster.ready(unit.tenant);
  expect(moved.server).toBe(to);
  return moved;
}

export function runBeside(cluster, unit, ...command: string[]) {
  return succeed(cluster, ["run", "--unit", String(unit.id), "--", ...command]);
}
