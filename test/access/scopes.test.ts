import { expect, test } from "vitest";
import { loseTask } from "../../src/root/core/tasks/lifecycle.js";
import { guardedForTest, openLink, SMALL } from "./support.js";

const messageOf = (attempt: Promise<unknown>) =>
  attempt.then(
    () => "it was allowed",
    ({ message }) => message,
  );

test("to a tenant token, another tenant's things are as if they did not exist", async () => {
  const { as, admin, tokens, stored } = await guardedForTest();
  const tenant = as(tokens.tenant);
  const { id } = await admin.submitTask({ tenant: "other", command: ["true"] });
  const { migration } = await admin.migrate({ unit: 1002, to: "127.0.0.3:2882" });
  const before = await stored();
  const attempts = [
    [id, (task) => tenant.task({ id: task })],
    [id, (task) => tenant.killTask({ id: task })],
    [id, (task) => tenant.taskInput({ id: task, offset: 0, base64: "" })],
    [id, (task) => tenant.logs({ task, stream: "stdout" })],
    [1002, (unit) => tenant.logs({ unit, stream: "stdout" })],
    [1002, (unit) => tenant.units({ unit })],
    [1002, (unit) => tenant.submitTask({ unit, command: ["true"] })],
    [1002, (unit) => tenant.controlUnit({ unit, action: "stop" })],
    [migration.id, (move) => tenant.migration({ id: move })],
    ...["units", "events", "tasks", "advise"].map((route) => ["other", (name) => tenant[route]({ tenant: name })]),
    ["other", (name) => tenant.submitTask({ tenant: name, command: ["true"] })],
    ["other", (name) => tenant.controlTenant({ tenant: name, action: "stop" })],
  ];
  for (const [theirs, attempt] of attempts) {
    const [real, absent] = [
      await messageOf(attempt(theirs)),
      await messageOf(attempt(typeof theirs === "string" ? "othe" : 999)),
    ];
    expect(real).toMatch(/acme has no|any tenant but acme/);
    expect(real.replace(String(theirs), "999")).toBe(absent);
  }
  expect(await messageOf(tenant.logs({ server: "127.0.0.1:2882", service: "zk", stream: "stdout" }))).toContain(
    "may not",
  );
  expect(await messageOf(tenant.controlUnit({ unit: 1001, action: "pin" }))).toContain("may not pin");
  expect(await messageOf(tenant.submitTask({ command: ["id"], user: "root" }))).toContain("user");
  expect(await messageOf(tenant.submitTask({ command: ["true"], env: { A: "a".repeat(2 ** 16) } }))).toContain("limit");
  expect(await stored()).toBe(before);
});

test("a tenant token runs and sees its own, and no answer names another tenant", async () => {
  const { as, admin, tokens } = await guardedForTest();
  const tenant = as(tokens.tenant);
  await admin.submitTask({ tenant: "other", command: ["true"] });
  await admin.migrate({ unit: 1002, to: "127.0.0.3:2882" });
  await admin.apply({ tenants: { other: { ...SMALL, unit: { cpu: 99, memory: "1G" } } } }).catch(() => {});
  const { id } = await tenant.submitTask({ command: ["true"] });
  await tenant.killTask({ id });
  await tenant.controlUnit({ unit: 1001, action: "stop" });
  const routes = ["status", "units", "events", "tasks", "migrations", "advise", "exportTenants", "gatewayRoutes"];
  const [status, units, events, tasks, ...rest] = await Promise.all(routes.map((route) => tenant[route]()));
  expect([status.units, units.units, tasks.tasks]).toMatchObject([[{ id: 1001 }], [{ id: 1001 }], [{ id }]]);
  expect(events.events.at(-1)).toMatchObject({ kind: "stop_unit", by: "acme-ci" });
  expect(JSON.stringify([status, units, events, tasks, rest])).not.toMatch(/other|unit\D{1,3}1002|refus/);
});

test("a tenant token follows its tenant through a renaming, and ends with it", async () => {
  const { as, admin, create, tokens, rows, root } = await guardedForTest();
  const others = as(await create("other-ci", "tenant", { tenant: "other" }));
  await admin.submitTask({ tenant: "acme", command: ["the-first-acme"] });
  await root.service.execute((state) => loseTask(state, state.tasks.get(1), "it has no agent"));
  await admin.dropTenant({ tenant: "acme" });
  await rows("ALTER TENANT other RENAME GLOBAL_NAME TO acme");
  expect(await messageOf(as(tokens.tenant).status())).toContain("belongs to a tenant that was dropped");
  expect(await others.token()).toMatchObject({ name: "other-ci", scope: "tenant", tenant: "acme" });
  const seen = [await others.events({ tenant: "acme" }), await others.events(), await others.tasks()];
  expect(seen[0].events).toMatchObject([{ kind: "rename_tenant" }]);
  expect(JSON.stringify(seen)).not.toContain("the-first-acme");
});

test("a read token sees no environment and no move's secret, and holds no log", async () => {
  const { as, admin, tokens, root } = await guardedForTest();
  const read = as(tokens.read);
  await admin.submitTask({ tenant: "acme", command: ["true"], env: { KEY: "a-task-secret" } });
  await admin.migrate({ unit: 1002, to: "127.0.0.3:2882" });
  const moveSecret = await root.service.read((state) => state.migrations.get(1).secret);
  const routes = [
    "status",
    "units",
    "events",
    "tasks",
    "migrations",
    "advise",
    "exportCluster",
    "trash",
    "gatewayRoutes",
  ];
  const seen = JSON.stringify(await Promise.all(routes.map((route) => read[route]())));
  for (const secret of ["a-service-secret", "a-task-secret", moveSecret, "folderId"])
    expect(seen).not.toContain(secret);

  const link = await openLink(root.url, tokens.admin);
  link.report("127.0.0.1:2882", "folder");
  await expect.poll(() => link.received.length).toBeGreaterThan(0);
  for (const [client, hold] of [
    [read, false],
    [admin, true],
  ]) {
    link.received.length = 0;
    const reading = client.logs({ unit: 1001, stream: "stdout", hold: "true" });
    const errand = () => link.received.find(({ type }) => type === "readLog");
    await expect.poll(errand).toMatchObject({ hold });
    link.say({ type: "answer", id: errand().id, offset: 0, base64: "" });
    await reading;
  }
});

test("an agent speaks and answers only for its own address", async () => {
  const { as, admin, tokens, root } = await guardedForTest();
  for (const [address, folderId] of [
    ["127.0.0.1:2882", "folder"],
    ["127.0.9.2:2882", "disk"],
    ["127.0.9.1:2882", "another"],
  ]) {
    const link = await openLink(root.url, tokens.agent);
    link.report(address, folderId);
    await link.closed;
    expect(link.received).toMatchObject([{ type: "refused", message: expect.stringContaining("cannot speak for") }]);
  }
  const home = await openLink(
    root.url,
    (await as(tokens.join).join({ address: "127.0.0.1:2882", folderId: "folder" })).token,
  );
  const stranger = await openLink(root.url, tokens.agent);
  home.report("127.0.0.1:2882", "folder");
  await expect.poll(() => home.received.length).toBeGreaterThan(0);
  const reading = admin.logs({ unit: 1001, stream: "stdout" });
  const errand = () => home.received.find(({ type }) => type === "readLog");
  await expect.poll(errand).toBeDefined();
  stranger.say({ type: "answer", id: errand().id, offset: 0, base64: btoa("wrong") });
  stranger.report("127.0.9.1:2882", "disk");
  await expect.poll(() => stranger.received.map(({ type }) => type)).toContain("assignment");
  home.say({ type: "answer", id: errand().id, offset: 0, base64: btoa("right") });
  expect(atob((await reading).base64)).toBe("right");

  await admin.revokeToken({ name: "agent:127.0.9.1:2882" });
  await stranger.closed;
  await expect(openLink(root.url, tokens.agent)).rejects.toThrow("401");
});

test("a join token takes over no server, unless it was made for that silent server", async () => {
  const { as, create, tokens, root } = await guardedForTest();
  const newDisk = { address: "127.0.0.1:2882", folderId: "new" };
  const forServer = as(await create("disk", "join", { server: newDisk.address }));
  expect(await messageOf(forServer.join({ ...newDisk, address: "127.0.9.9:2882" }))).toContain("is for 127.0.0.1:2882");
  expect(await messageOf(forServer.join(newDisk))).toContain("wait until the server is inactive");
  await root.service.execute((state) => state.servers.update(newDisk.address, { liveness: "inactive" }));
  expect(await messageOf(as(tokens.join).join(newDisk))).toContain("has joined already, with another data folder");
  expect(await as((await forServer.join(newDisk)).token).token()).toMatchObject({
    scope: "agent",
    server: newDisk.address,
  });
});

test("every command leaves an event that names its token", async () => {
  const { as, admin, tokens } = await guardedForTest();
  const commands = [
    ["setParameters", { values: { balance_cool_down: "1m" } }],
    ["apply", { tenants: { third: SMALL } }],
    ["apply", { tenants: { third: { ...SMALL, unit: { cpu: 2, memory: "2G" } } } }],
    ["apply", { tenants: { third: { ...SMALL, unit: { cpu: 2, memory: "2G" }, user: "nobody" } } }],
    ["dropTenant", { tenant: "third" }],
    ["submitTask", { tenant: "other", command: ["true"] }],
    ["killTask", { id: 1 }],
    ...["restart", "stop", "start", "pin", "unpin"].map((action) => ["controlUnit", { unit: 1001, action }]),
    ...["restart", "stop", "start", "pin", "unpin"].map((action) => ["controlTenant", { tenant: "acme", action }]),
    ["maintain", { address: "127.0.0.3:2882" }],
    ["undrain", { servers: ["127.0.0.3:2882"] }],
    ["migrate", { unit: 1001, to: "127.0.0.3:2882" }],
    ["cancelMigration", { unit: 1001 }],
    ["drain", { servers: ["127.0.0.2:2882"], partial: true }],
    ["createToken", { name: "new", scope: "read" }],
    ["revokeToken", { name: "new" }],
    ["signInCode", {}],
    ["join", { address: "127.0.9.7:2882", folderId: "disk" }],
  ];
  const silent = [];
  for (const [route, input] of commands) {
    const [{ id: after }] = (await admin.events({ limit: 1 })).events;
    await as(tokens.admin)[route](input);
    if ((await admin.events({ after, by: "operator" })).events.length === 0) silent.push([route, input]);
  }
  expect(silent).toEqual([]);
});
