import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ballast, scratchFolder } from "../support/cli.js";
import { freePort } from "../support/cluster.js";
import { rootInProcess } from "./support.js";

async function doctor(args: string[], env = {}) {
  const { code, stdout, stderr } = await ballast(["doctor", ...args, "--json"], { env });
  expect(stderr).toBe("");
  const { ok, checks } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  const said = checks.map(({ status, name, message, fix = "" }) => `${status} ${name}: ${message} | ${fix}`).join("\n");
  return { ok, said, names: checks.map(({ name }) => name) };
}

/** Answers each path with its JSON, by a clock of its own, and keeps what it was sent. */
async function serve(answers: Record<string, object>, aheadMs = 0) {
  const headers = [];
  const server = createServer((request, response) => {
    headers.push(request.headers);
    response.setHeader("date", new Date(Date.now() + aheadMs).toUTCString());
    response.end(JSON.stringify(answers[request.url]) ?? "<html>");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, headers };
}

test("with nothing set up, it checks the machine as an agent, and makes nothing", async () => {
  const folder = scratchFolder();
  const { ok, said, names } = await doctor([], { BALLAST_DATA: join(folder, "new") });
  expect(ok, said).toBe(true);
  expect(names).toEqual(
    expect.arrayContaining(["node", "programs", "namespaces", "cgroups", "proc", "swap", "budget", "disk"]),
  );
  expect(readdirSync(folder)).toEqual([]);
});

test("every fault of an agent's machine is named at once, with its cure", async () => {
  const folder = scratchFolder();
  writeFileSync(
    join(folder, "agent.json"),
    JSON.stringify({ format: 1, address: "127.0.0.9:2882", folderId: "f", incarnation: 1 }),
  );
  writeFileSync(join(folder, "orders.json"), "{}");
  chmodSync(join(folder, "orders.json"), 0o644);
  const flags = ["--data", folder, "--address", "192.0.2.7:2882", "--cgroup", folder, "--ram", "300M"];
  const { said } = await doctor(["agent", ...flags], { PATH: folder });
  expect(said).toMatch(/^error programs: flock was not found \| install util-linux/m);
  expect(said).toMatch(/^error cgroups: .* not a cgroup v2 folder/m);
  expect(said).toMatch(/^error budget: the services and the margin need/m);
  expect(said).toMatch(/^error address: 192.0.2.7 is not an address of this machine/m);
  expect(said).toMatch(/^error data-folder: .* is the data folder of 127.0.0.9:2882/m);
  expect(said).toMatch(/^error data-folder: other users .*orders.json \| chmod go=/m);
});

test("a client learns which roots answer, and whether its token serves", async () => {
  const { url, client } = await rootInProcess();
  const dead = `http://127.0.0.1:${await freePort()}`;
  const made = async (scope, expiresIn) => (await client.createToken({ name: scope, scope, expiresIn })).token;
  const tokens = [await made("read", "1h"), await made("join", "1h"), "wrong"];
  const [reader, joiner, wrong] = await Promise.all(
    tokens.map((token) => doctor(["client"], { BALLAST_URL: `${dead},${url}`, BALLAST_TOKEN: token })),
  );
  expect([reader.ok, joiner.ok, wrong.ok]).toEqual([true, false, false]);
  expect(reader.said).toContain(`warning root: ${dead}: nothing is listening there`);
  expect(reader.said).toMatch(
    /^ok root: .* leads.*\nok clock.*\nwarning token: read .* until.*\nwarning version: .* is 1.2.3, and this is /m,
  );
  expect(reader.said).not.toContain(tokens[0]);
  expect(joiner.said).toMatch(/^error token: .* scope join, which does not serve/m);
  expect(wrong.said).toMatch(/^error token: the token is .*wrong/m);
});

test("a standby with a wrong clock, and a stranger, are described and sent no token", async () => {
  const standby = await serve({ "/v1/health": { ok: false, role: "standby" } }, 3_600_000 + 60_000);
  const stranger = await serve({});
  const { said } = await doctor(["client"], { BALLAST_URL: `${standby.url},${stranger.url}`, BALLAST_TOKEN: "secret" });
  expect(said).toContain(`ok root: ${standby.url} stands by`);
  expect(said).toContain(`warning clock: 1h behind ${standby.url}`);
  expect(said).toContain(`warning root: ${stranger.url}: it is not a Ballast root service`);
  expect(said).toContain("error root: no leader was reached");
  expect(JSON.stringify([standby.headers, stranger.headers])).not.toContain("secret");
});

test("a root's machine: an open folder, no TLS beyond loopback, and etcd without a quorum", async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "root"));
  chmodSync(join(folder, "root"), 0o755);
  const member = await serve({ "/version": { etcdserver: "3.5.0" }, "/health": { health: "false" } });
  const { said } = await doctor(["root", "--data", folder, "--host", "0.0.0.0", "--etcd", member.url]);
  expect(said).toMatch(/^error data-folder: other users can read or change .*root/m);
  expect(said).toMatch(/^error tls: --host 0.0.0.0 is beyond loopback/m);
  expect(said).toMatch(/^warning etcd: .* no quorum.*\nerror etcd: no member is healthy/m);
});

test("people get a line for each check, the cure under it, and a count", async () => {
  const { code, stdout } = await ballast(["doctor", "root", "--data", scratchFolder(), "--host", "0.0.0.0"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^error {4}tls {10}--host .*\n {22}fix: add --tls.*\nok {7}sqlite/m);
  expect(stdout).toMatch(/\n\nAs a root: 1 error, \d warnings?\.\n$/);
});
