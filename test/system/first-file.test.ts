// The slips of a first tenants file, on real processes.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { freePort, isRunning, TestCluster } from "../support/cluster.js";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await TestCluster.start();
});
afterAll(() => cluster?.stop());

const node = (script: string) => [process.execPath, "-e", `const { env } = process; ${script}`];
const listen = (port: string | number, host = "env.HOST") => `require("net").createServer().listen(${port}, ${host});`;
const apply = (name: string, service: object, more = {}) =>
  cluster.ballast(
    ["apply", "-", "--wait"],
    JSON.stringify({ tenants: { [name]: { unit: { cpu: 0.1, memory: "128M" }, service, ...more } } }),
  );
const unitOf = async (tenant: string) => (await cluster.units(tenant))[0];
const stateOf = async (tenant: string) => (await unitOf(tenant)).state;

test("references in env are filled in, also for tasks, and an export applies as no change", async () => {
  const env = { PATH: "/opt/tools:${PATH}", NAME: "shop", URL: "db://${HOST}/${NAME}", PLAIN: "$${NAME} a$$b" };
  const command = node(`console.log(env.PATH, env.URL, env.PLAIN, process.argv[1]); ${listen("env.PORT")}`);
  expect(await apply("refs", { command: [...command, "${NAME}"], env, memory: "64M" })).toMatchObject({ code: 0 });
  const { id, endpoint } = await unitOf("refs");
  const url = `db://${endpoint.split(":")[0]}/shop`;
  const logs = async () => (await cluster.ballast(["logs", "refs"])).stdout;
  await expect.poll(logs).toBe(`/opt/tools:${process.env.PATH} ${url} \${NAME} a$$b \${NAME}\n`);
  const exported = (await cluster.ballast(["export", "--tenants"])).stdout;
  expect((await cluster.ballast(["apply", "-"], exported)).stdout).toBe("Nothing to change.\n");

  const run = (...args: string[]) => cluster.ballast(["run", "--unit", String(id), ...args]);
  const [filled, unknown, unsplit] = await Promise.all([
    run("--env", "URL=${URL}?task", "--", "printenv", "URL"),
    run("--env", "PW=${DB_PASSWORD}", "--", "true"),
    run("--", "sleep 1"),
  ]);
  expect(filled).toMatchObject({ code: 0, stdout: `${url}?task\n` });
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("there is no variable DB_PASSWORD") });
  expect(unsplit).toMatchObject({ code: 127, stderr: expect.stringContaining("split the words") });
});

describe.concurrent("apply --wait", () => {
  test("says where a service listens instead, leaves it running, and sees it open PORT late", async ({ expect }) => {
    const port = await freePort();
    const command = node(`${listen(port, '"127.0.0.1"')} process.on("SIGUSR2", () => { ${listen("env.PORT")} });`);
    const { code, stderr } = await apply("astray", { command, readyTimeout: "8s" });
    const { state, pid, endpoint, restarts } = await unitOf("astray");
    const where = `it listens on 127.0.0.1:${port}, not on ${endpoint}`;
    expect([code, state, restarts, isRunning(pid)]).toEqual([1, "unreachable", 0, true]);
    expect(stderr).toContain(where);
    const said = (await cluster.events("service_unreachable")).filter(({ tenant }) => tenant === "astray");
    expect(said).toMatchObject([{ message: expect.stringContaining(where) }]);
    process.kill(pid, "SIGUSR2");
    await expect.poll(() => unitOf("astray")).toMatchObject({ state: "running", pid });
  });

  test("passes a quiet service, which turns unreachable once it listens elsewhere", async ({ expect }) => {
    const late = `process.on("SIGUSR2", () => { ${listen("env.PORT", '"::ffff:127.0.0.9"')} });`;
    expect(await apply("quiet", { command: node(`setInterval(() => {}, 1e6); ${late}`) })).toMatchObject({ code: 0 });
    const { pid, ports } = await unitOf("quiet");
    process.kill(pid, "SIGUSR2");
    const detail = expect.stringContaining(`it listens on 127.0.0.9:${ports.main}, not on`);
    await expect.poll(() => unitOf("quiet"), { timeout: 60_000 }).toMatchObject({ state: "unreachable", pid, detail });
  });

  test.for([
    ["named", { command: node(listen("env.PORT_ADMIN", '"127.0.0.1"')), ports: ["admin"] }],
    ["probed", { command: node(listen(0)), ready: ["true"] }],
  ] as const)("passes a service whose port is %s", async ([name, service], { expect }) => {
    expect((await apply(name, service)).code).toBe(0);
    expect(await stateOf(name)).toBe("running");
  });

  test.for([
    ["refused", ["sh", "-c", "echo login refused >&2; exit 3"], "exited with status 3: login refused"],
    ["absent", ["no-such-probe"], "could not start: no-such-probe was not found"],
    ["hung", ["sleep", "600"], "had not ended"],
  ] as const)("gives the outcome of a probe that is %s", async ([name, ready, outcome], { expect }) => {
    const { code, stderr } = await apply(name, { command: ["sleep", "600"], ready, readyTimeout: "5s" });
    expect(code).toBe(1);
    expect(stderr).toContain(`it was not ready within 5s: its ready command ${outcome}`);
    expect(stderr).not.toContain("ballast logs");
  });

  test("tells a daemon to run in the foreground", async ({ expect }) => {
    const { code, stderr } = await apply("daemon", { command: ["setsid", "--fork", "--", "sleep", "600"] });
    expect(code).toBe(1);
    expect(stderr).toMatch(/exited with status 0, but .*run it in the foreground/);
  });

  test("does not take a daemon's port for readiness", async ({ expect }) => {
    const command = [
      "redis-server",
      "--bind",
      "${HOST}",
      "--port",
      "${PORT}",
      "--daemonize",
      "yes",
      "--pidfile",
      "pid",
    ];
    const { code, stderr } = await apply("listens", { command });
    expect([code, stderr]).toEqual([1, expect.stringContaining("run it in the foreground")]);
  });

  test("gives the error, and not the stack, of a service that fails", async ({ expect }) => {
    const { stderr } = await apply("crash", { command: [process.execPath, "/no/such/main.js"] });
    expect(stderr).toContain("exited with status 1: Error: Cannot find module '/no/such/main.js'");
  });

  test("a move that leaves a service unreachable goes back", async ({ expect }) => {
    const [home, away] = [cluster.address(1), cluster.address(2)];
    const service = { command: node(listen("env.PORT", '"127.0.0.1"')), readyTimeout: "8s" };
    await apply("local", service, { servers: [home] });
    await apply("local", service);
    const { code, stdout } = await cluster.ballast(["migrate", String((await unitOf("local")).id), away]);
    expect(code).toBe(1);
    expect(stdout).toContain(`the service is unreachable on ${away}: it listens on 127.0.0.1:`);
    expect(await unitOf("local")).toMatchObject({ server: home, state: "running" });
  });
});
