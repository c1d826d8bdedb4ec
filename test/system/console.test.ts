// The console's main journeys, in Chromium, on one real cluster. Each test starts with no tenants.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchChromium } from "../support/chromium.js";
import { startBallast } from "../support/cli.js";
import { freePort, TestCluster } from "../support/cluster.js";
import { expectUsable, MARKUP, openTab, rowsOf } from "../support/console.js";
import { notesTenant } from "../support/notes.js";

let cluster: TestCluster;
let browser: Browser;

beforeAll(async () => {
  [browser, cluster] = await Promise.all([launchChromium(), TestCluster.start({ servers: 2 })]);
  await cluster.startAgent(3, ["--conf", "examples/warden", "--ram", "8G", "--memory", "2G"]);
});
afterAll(() => Promise.all([browser?.close(), cluster?.stop()]));
afterEach(async () => {
  await expect.poll(async () => (await cluster.client.tasks()).tasks.filter(({ ending }) => !ending)).toEqual([]);
  for (const { name } of (await cluster.client.status()).tenants) await cluster.client.dropTenant({ tenant: name });
  await expect
    .poll(async () => (await cluster.client.status()).servers.map((server) => server.reservedMb))
    .toEqual([0, 0, 0]);
});

const room = (cpu: number, memory: string) => ({ unit: { cpu, memory } });
const button = (within, name: string) => within.getByRole("button", { name, exact: true });
const field = (within, name: string) => within.getByLabel(name, { exact: true });
const visit = (page, path: string) => page.goto(`${cluster.read("root.url")}/#${path}`);
/** What the tray says of the latest action. */
const ending = (page) =>
  expect.poll(() => page.getByRole("region", { name: "Your actions" }).getByRole("status").first().innerText());
const unitCounts = async () => (await cluster.client.status()).servers.map(({ units }) => units);

/** Places each tenant on the agent given, and leaves it free to move. */
async function placeOn(layout: Record<string, [agent: number, entry: object]>) {
  const entries = (held: boolean) =>
    Object.fromEntries(
      Object.entries(layout).map(([name, [agent, entry]]) => [
        name,
        { ...entry, servers: held ? [cluster.address(agent)] : undefined },
      ]),
    );
  await cluster.apply(entries(true));
  return cluster.apply(entries(false));
}

async function signedIn(path: string, token?: string) {
  const link = token ? "" : `#code=${(await cluster.client.signInCode()).code}`;
  const page = await openTab(browser, `${cluster.read("root.url")}/${link}`);
  if (token) {
    await field(page, "Token").fill(` ${token} `);
    await page.keyboard.press("Enter");
  }
  await button(page, "Sign out").waitFor();
  await visit(page, path);
  return page;
}

test("a link signs in once, a wrong token is explained, and signing out ends the session", async () => {
  const link = (await cluster.ballast(["console"])).stdout.match(/http\S+/)[0];
  const page = await openTab(browser, link);
  await page.getByRole("heading", { name: "Fleet" }).waitFor();
  expect([page.url().includes("code="), await page.context().cookies()]).toEqual([false, []]);
  const held = () => page.evaluate(() => sessionStorage.getItem("ballast.token"));
  const statusFor = async (token: string) =>
    (await fetch(`${cluster.read("root.url")}/v1/token`, { headers: { authorization: `Bearer ${token}` } })).status;
  const first = await held();
  await page.goto(link);
  await page.getByRole("dialog", { name: "That link did not sign you in" }).getByRole("alert").waitFor();
  expect(await statusFor(first)).toBe(200);
  await page.goto(`${cluster.read("root.url")}/#code=${(await cluster.client.signInCode()).code}`);
  await expect.poll(() => statusFor(first)).toBe(401);
  const second = await held();
  await button(page, "Sign out").click();
  await expect.poll(() => statusFor(second)).toBe(401);

  await page.goto(link);
  await page.getByRole("alert").getByText("ballast console").waitFor();
  await field(page, "Token").fill("wrong");
  await button(page, "Sign in").click();
  await page.getByRole("alert").getByText(/token/).waitFor();
  await expectUsable(page);
  const { headers } = await fetch(link);
  expect(headers.get("content-security-policy")).toMatch(
    /default-src 'none';script-src 'self';.*frame-ancestors 'none'/,
  );
});

test("the fleet leads to a server whose bar accounts for every megabyte, to scale", async () => {
  const address = cluster.address(3);
  await placeOn({ notes: [3, notesTenant({ memory: "256M" }, { memory: "1G" })], small: [3, room(1, "512M")] });
  const { id } = await cluster.client.submitTask({ tenant: "notes", memory: "500M", command: ["sleep", "600"] });
  const page = await signedIn("/");
  await page.getByText("Idle: enable_rebalance is false").waitFor();
  await button(page, "Load").click();
  expect((await rowsOf(page, "Servers of zone z1"))[0][0]).toBe(address);
  await expectUsable(page);
  await page.getByRole("searchbox").fill("below");
  await expect.poll(() => rowsOf(page, "Servers of zone z1")).toHaveLength(2);
  await page.getByRole("searchbox").fill("notes");
  await expect.poll(() => rowsOf(page, "Servers of zone z1")).toEqual([expect.arrayContaining([address])]);

  await page.getByRole("link", { name: address }).click();
  const sums = async (name: string) => (await rowsOf(page, name)).map(([label, size]) => `${label} ${size}`);
  expect(await sums("Physical memory")).toEqual([
    "Physical memory 8,192",
    "5 system services 1,389",
    "margin 347",
    "capacity 2,048",
    "not offered 4,408",
  ]);
  expect(await sums("Capacity")).toEqual(["Capacity 2,048", "2 units 1,536", "free 512"]);
  expect(await sums(`Task ${id}`)).toEqual([`Task ${id} 512`, "heap 409", "everything else 103"]);
  const notes = page.getByRole("radio", { name: /of notes: 1,024 MiB, [1-9]\d* used/ });
  const bar = page.getByRole("group", { name: "Parts of: Capacity" });
  expect((await notes.boundingBox()).width / (await bar.boundingBox()).width).toBeCloseTo(0.5, 3);
  await expectUsable(page);
  await notes.press("ArrowRight");
  await page.getByRole("table", { name: /^Unit \d+ of small$/ }).waitFor();
  await page.goBack();
  expect(await page.getByRole("searchbox").inputValue()).toBe("notes");
  await cluster.client.killTask({ id });
});

test("a preview is the CLI's plan; it is refused once stale, and otherwise runs; a drain empties its server", async () => {
  await placeOn({ a: [1, room(1, "512M")], b: [1, room(1, "512M")], c: [1, room(1, "512M")] });
  const page = await signedIn("/plan/balance");
  const { moves } = await cluster.json(["plan", "balance"]);
  const shown = (await rowsOf(page, "Moves")).map(([unit, , , route]) => [Number.parseInt(unit, 10), route]);
  expect(shown).toEqual(moves.map(({ unit, from, to }) => [unit, `${from}to${to}`]));
  await page.getByText("optimal: no plan has fewer").waitFor();
  await expectUsable(page);

  await cluster.client.controlUnit({ unit: moves[0].unit, action: "pin" });
  await button(page, "Apply 2 moves").click();
  await page.getByRole("alert").getByText(`unit ${moves[0].unit} is now pinned`).waitFor();
  await cluster.client.controlUnit({ unit: moves[0].unit, action: "unpin" });
  await button(page, "Preview again").click();
  await button(page, "Apply 2 moves").dblclick();
  await page.getByRole("link", { name: "Failover" }).click();
  await ending(page).toMatch(/^Done.*2 of 2 moves done/s);
  expect(await unitCounts()).toEqual([1, 1, 1]);

  await page.getByRole("heading", { name: "Any one of 3 servers can be lost" }).waitFor();
  await page.getByRole("link", { name: "Room" }).click();
  await field(page, "CPU").fill("1");
  await field(page, "Memory").fill("2");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("Memory: 2 has no unit").waitFor();
  await field(page, "Memory").fill("2G");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "It fits after 1 move" }).waitFor();
  await field(page, "Tenant to grow").fill("a");
  await button(page, "Preview").click();
  await page.getByRole("heading", { name: "a can grow now" }).waitFor();

  await visit(page, `/servers/${cluster.address(2)}`);
  await page.getByRole("link", { name: "Drain…" }).click();
  await button(page, "Drain 1 server").waitFor();
  const [late] = await placeOn({ late: [2, room(0.1, "64M")] });
  await button(page, "Drain 1 server").click();
  await page.getByRole("alert").getByText(`unit ${late.id} was added`).waitFor();
  await expectUsable(page);
  await button(page, "Preview again").click();
  const previewed = (await rowsOf(page, "Moves")).map(([unit, , , route]) => [Number.parseInt(unit, 10), route]);
  await button(page, "Drain 1 server").dblclick();
  await page.getByText("Drained", { exact: true }).waitFor();
  const made = (await cluster.client.migrations()).migrations.filter(({ cause }) => cause === "drain");
  expect(made.map(({ unit, from, to }) => [unit, `${from}to${to}`])).toEqual(previewed);
  expect(await cluster.events("drain_server")).toHaveLength(1);
  const ended = await cluster.client.events({ server: cluster.address(2), unit: late.id, kind: "finish_migrate_unit" });
  expect(ended.events).toHaveLength(1);
  expect((await unitCounts())[1]).toBe(0);
  await visit(page, `/servers/${cluster.address(2)}`);
  await button(page, "Open again").click();
  await page.getByText("Active", { exact: true }).waitFor();
});

test("a move by hand shows where the unit fits and why not elsewhere, and can be watched and cancelled", async () => {
  const [unit] = await placeOn({ notes: [1, notesTenant()], full: [3, room(1, "1900M")] });
  writeFileSync(join(cluster.agentFolder(1), "units", String(unit.id), "data", "large"), randomBytes(150e6));
  await cluster.set({ migration_bandwidth: "1M" });
  const page = await signedIn(`/units/${unit.id}`);
  await expectUsable(page);
  await page.getByRole("link", { name: "Move…" }).click();
  expect((await rowsOf(page, "Destinations")).map((cells) => [cells[0], cells[4]])).toEqual([
    [cluster.address(2), "Fits"],
    [cluster.address(3), "Memory: needs 256M, free 148M, short by 108M"],
  ]);
  await button(page, "Move here").click();
  await page.getByText(/ of 143\.1M/).waitFor();
  await expectUsable(page);
  await button(page, "Cancel move").click();
  await page.getByRole("table", { name: "Recent moves" }).getByText("Cancelled", { exact: true }).waitFor();
  await page
    .getByRole("status")
    .filter({ hasText: /^Not completedMove here.*was cancelled/ })
    .waitFor();
  expect(await cluster.units("notes")).toMatchObject([{ server: unit.server, pid: unit.pid }]);
});

test("a plan that was started elsewhere has a card for as long as it runs", async () => {
  const [unit] = await placeOn({ notes: [1, notesTenant()] });
  writeFileSync(join(cluster.agentFolder(1), "units", String(unit.id), "data", "large"), randomBytes(150e6));
  await cluster.set({ migration_bandwidth: "1M" });
  await cluster.client.drain({ servers: [unit.server] });
  const page = await signedIn("/plan/drain");
  const card = page.getByRole("heading", { name: /^Plan \d+ \(drain\) in zone z1/ });
  await card.waitFor();
  await page.getByText("0 of 1 move done").waitFor();
  await cluster.set({ migration_bandwidth: "0" });
  await card.waitFor({ state: "detached" });
  await cluster.client.undrain({ servers: [unit.server] });
  expect((await cluster.units("notes"))[0].server).not.toBe(unit.server);
});

test("a tenant is created by keyboard, and a resize makes room, keeps its other settings and outlasts its file", async () => {
  const file = { ...room(0.5, "1G"), parameters: { heap_percent: "50" } };
  await placeOn({ grows: [1, file], a: [1, room(1, "1G")], b: [2, room(1, "1G")], c: [3, room(1, "1G")] });
  const page = await signedIn("/tenants");
  await button(page, "New tenant").press("Enter");
  await page.keyboard.type("made");
  for (const text of ["0.25", "", "3G"]) {
    await page.keyboard.press("Tab");
    await page.keyboard.type(text);
  }
  await page.keyboard.press("Enter");
  expect((await rowsOf(page, "Fit on each server"))[1]).toEqual([
    cluster.address(2),
    "Memory: needs 3G, free 1G, short by 2G",
  ]);
  await expectUsable(page);
  await field(page, "Memory").fill("64M");
  await field(page, "Max CPU").fill("lots");
  await page.keyboard.press("Enter");
  await expect.poll(() => page.getByRole("alert").innerText()).toMatch(/^Max CPU: [^\n]*$/);
  await field(page, "Max CPU").fill("");
  await page.keyboard.press("Enter");
  await page.getByText("Create the tenant").waitFor();
  expect(await cluster.units("made")).toEqual([]);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "made", exact: true }).waitFor();
  await button(page, "Drop").click();
  await button(page.getByRole("dialog"), "Drop").click();
  await expect
    .poll(async () => (await rowsOf(page, "Tenants")).map(([name]) => name))
    .toEqual(["grows", "a", "b", "c"]);
  await expectUsable(page);

  await page.getByRole("link", { name: "grows" }).click();
  await button(page, "Resize or edit").click();
  await field(page, "Memory").fill("2G");
  await button(page, "Review").click();
  await page.getByLabel("Move other units to make room").check();
  await button(page, "Review").dblclick();
  await page.getByText(/^move unit .* to make room$/).waitFor();
  await page.getByText("resize each unit to 0.5 CPU / 2G").waitFor();
  await button(page, "Apply").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await page
    .getByRole("region", { name: "Recent events" })
    .getByText(/^Resized unit config/)
    .waitFor();
  await cluster.apply({ grows: file });
  expect((await cluster.client.exportTenants()).tenants.grows).toMatchObject({
    ...file,
    unit: { cpu: 0.5, memory: "2G" },
  });
});

test("a review lists every round of moves and all else, and a stale one moves nothing", async () => {
  const servers = [1, 2].map((agent) => cluster.address(agent));
  await cluster.apply({ wide: { ...room(0.5, "512M"), units: 2, servers } });
  await placeOn({ a: [1, room(1, "1G")], b: [2, room(1, "1G")] });
  const request = { tenants: { wide: { ...room(0.5, "2G"), units: 2, servers } }, makeRoom: true };
  const { changes } = await cluster.client.apply({ ...request, dryRun: true });
  expect(changes.map(({ action }) => action)).toEqual(["move", "move", "resize"]);
  await expect(cluster.client.apply({ ...request, reviewed: changes.slice(0, 2) })).rejects.toThrow("would now resize");
  expect(await unitCounts()).toEqual([2, 2, 0]);
  const refusals = await cluster.client.events({ tenant: "wide", kind: "refused" });
  expect(refusals.events).toHaveLength(1);
  const { operation: id } = await cluster.client.apply({ ...request, reviewed: changes });
  await expect
    .poll(async () => (await cluster.client.operation({ id })).apply)
    .toMatchObject({ applied: true, changes });
});

test("the form keeps the keys that it does not show or will not save, and a drop does what it said", async () => {
  const secret = { fromFile: "secret.txt" };
  const service = { env: { KEY: secret }, files: { app: "./secret.txt" }, gatewayPort: await freePort(), health: {} };
  const kept = {
    ...notesTenant({ ...service, memory: "128M" }, { maxDisk: "1G" }),
    apartFrom: ["other"],
    pinned: true,
    jobs: { nightly: { command: ["true"], memory: "64M", env: { KEY: secret } } },
    standby: { every: "1h" },
    snapshots: { repository: join(cluster.folder, "repository"), password: secret },
  };
  const other = notesTenant({ keepData: false, env: { KEY: secret } });
  writeFileSync(join(cluster.folder, "secret.txt"), "hush");
  writeFileSync(join(cluster.folder, "tenants.json"), JSON.stringify({ tenants: { other, kept } }));
  expect(await cluster.ballast(["apply", join(cluster.folder, "tenants.json")])).toMatchObject({ code: 0 });
  const before = (await cluster.client.exportTenants()).tenants;
  const page = await signedIn("/tenants/kept");
  await button(page, "Resize or edit").click();
  await field(page, "CPU").fill("0.25");
  await button(page, "Review").click();
  await button(page, "Apply").click();
  await ending(page).toMatch(/^Done/);
  expect((await cluster.client.exportTenants()).tenants.kept).toEqual({
    ...before.kept,
    unit: { ...before.kept.unit, cpu: 0.25 },
  });
  expect((await cluster.client.history({ tenant: "kept" })).revisions).toHaveLength(1);
  await visit(page, `/units/${(await cluster.units("kept"))[0].id}`);
  await button(page, "Unpin").click();
  await page.getByRole("alert").getByText("is pinned by its tenants file").waitFor();

  await visit(page, "/tenants/other");
  await button(page, "Resize or edit").click();
  await field(page, "Service command").fill("");
  await button(page, "Review").click();
  await page.getByRole("alert").getByText("it would lose service.env.KEY, which").waitFor();
  await page.keyboard.press("Escape");

  await visit(page, "/tenants/kept");
  await button(page, "Drop").click();
  await page.getByText(/goes to the trash/).waitFor();
  await cluster.client.apply({ tenants: { kept: notesTenant({ keepData: false }) }, trashData: true });
  await button(page.getByRole("dialog"), "Drop").click();
  await page.getByRole("alert").getByText("has changed since the review").waitFor();
  await page.getByText(/is deleted for good/).waitFor();
  await expectUsable(page);
});

test("a task is run, waits its turn, is killed for memory and shows why; its text stays text", async () => {
  await cluster.apply({ batch: room(1, "128M") });
  const first = await cluster.client.submitTask({ tenant: "batch", memory: "128M", command: ["sleep", "600"] });
  const page = await signedIn("/tasks");
  await button(page, "Run a task").click();
  const grow = `console.log("${MARKUP}"); const held = []; setInterval(() => held.push(Buffer.alloc(8e6, 1)), 50)`;
  await field(page, "Command").fill(`${process.execPath} -e '${grow}'`);
  await field(page, "Memory").fill("100M");
  await button(page, "Run").dblclick();
  await page.getByText("Queued", { exact: true }).waitFor();
  expect((await cluster.client.tasks({ state: "queued" })).tasks).toHaveLength(1);
  await visit(page, "/tasks");
  await expect.poll(async () => (await rowsOf(page, "Queued tasks"))[0][4]).toContain("It needs 128M");
  await expectUsable(page);
  await visit(page, `/tasks/${first.id}`);
  await button(page, "Stop task").click();
  await button(page.getByRole("dialog"), "Stop task").click();

  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByRole("link", { name: "See the evidence" }).waitFor();
  await expectUsable(page);
  await page.getByRole("radio", { name: "Kills" }).check();
  await expect.poll(() => page.getByRole("listitem").count()).toBe(1);
  await page.getByRole("link", { name: "See the evidence" }).click();
  await page.getByRole("img", { name: /against a limit of 128M/ }).waitFor();
  expect((await rowsOf(page, "Processes"))[0][4]).toContain(MARKUP);
  await expectUsable(page);
  await page.getByRole("link", { name: String(first.id + 1), exact: true }).click();
  await expect
    .poll(() => page.getByRole("region", { name: "Output", exact: true }).locator("pre").textContent())
    .toBe(`${MARKUP}\n`);
  expect(await page.locator("img, b").count()).toBe(0);
  await page.getByRole("button", { name: /^Run with / }).click();
  await field(page, "Command").fill(`sh -c 'printf "\\033[31mred\\033[0m" >&2; ulimit -c 0; kill -SEGV $$'`);
  await field(page, "Memory").fill("64M");
  await page.keyboard.press("Enter");
  await page.getByText("Killed by SIGSEGV", { exact: true }).waitFor();
  await expect.poll(() => page.locator("pre").textContent()).toMatch(/^red/);
  const found = await cluster.client.tasks({ search: "BATCH sleep", limit: 1 });
  expect(found.tasks.map(({ id }) => id)).toEqual([first.id]);
});

test("a parameter is checked before it is set", async () => {
  const page = await signedIn("/parameters");
  await expectUsable(page);
  await page.getByRole("searchbox").fill("cool_down");
  await button(page, "Change").click();
  await page.getByText("A time from 0s to 365d.").waitFor();
  await field(page, "Value").fill("10");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("10 has no unit").waitFor();
  await field(page, "Value").fill("10m");
  await page.keyboard.press("Enter");
  await expect.poll(async () => (await rowsOf(page, "Balancing"))[0].slice(1, 3)).toEqual(["10m", "30m"]);
  await expect.poll(() => page.evaluate(() => document.activeElement.textContent)).toBe("Change");

  await page.getByRole("searchbox").fill("enable_rereplication");
  await button(page, "Change").click();
  await page.getByRole("radio", { name: "false" }).check();
  const held = new Promise((resolve) => page.route("**/v1/parameters", resolve));
  await button(page, "Set").click();
  await page.keyboard.press("Escape");
  await ending(page).toMatch(/^Sent/);
  await (await held).fulfill({ status: 409, json: { error: { code: "recovering", message: "it is recovering" } } });
  await ending(page).toMatch(/^Not done.*it is recovering/s);
});

test("a read-only token sees no controls, a tenant's token sees its tenant, and a revoked one sees nothing", async () => {
  const [unit] = await placeOn({
    notes: [1, notesTenant({ memory: "128M" })],
    other: [1, room(2, "1G")],
    more: [1, room(1, "512M")],
  });
  const tokenFor = async (scope: string, tenant?: string) =>
    (await cluster.client.createToken({ name: scope, scope, tenant })).token;
  const reader = await signedIn("/", await tokenFor("read"));
  const pages = [
    `/servers/${unit.server}`,
    `/units/${unit.id}`,
    "/tenants",
    "/tenants/notes",
    "/tasks",
    "/parameters",
    "/plan/balance",
    `/plan/drain/${unit.server}`,
    `/plan/move/${unit.id}`,
  ];
  const offered = new Set();
  for (const path of pages) {
    await visit(reader, path);
    await expect.poll(() => reader.locator(".loading").count()).toBe(0);
    for (const text of await reader.locator("main .button").allTextContents()) offered.add(text);
    expect(await reader.getByRole("alert").count()).toBe(0);
  }
  expect([...offered].filter((text) => !/^(Preview|See |Previous|Next)/.test(text))).toEqual([]);

  const page = await signedIn("/parameters", await tokenFor("tenant", "notes"));
  await page.getByRole("heading", { name: "notes", exact: true }).waitFor();
  await button(page, "Run a task").waitFor();
  expect(await page.getByRole("navigation").getByRole("link").allTextContents()).toEqual([
    "Tenants",
    "Tasks",
    "Jobs",
    "Operations",
    "Timeline",
  ]);
  expect(await page.locator("main .button").allTextContents()).toEqual(["Restart", "Stop", "Run a task"]);
  await expectUsable(page);
  await page.getByRole("link", { name: String(unit.id), exact: true }).click();
  await page.getByRole("table", { name: "Service of notes" }).waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
  await cluster.client.revokeToken({ name: "tenant" });
  await page.getByText("Your sign-in has expired or was revoked.").waitFor();
});

test("an alert heads every page as it was written, and a lost store is not called a new cluster", async () => {
  const page = await signedIn("/tenants");
  const alerts = ["acme waits; see `ballast recover`"];
  const json = { ...(await cluster.client.status()), servers: [], zones: [], alerts };
  await page.route("**/v1/status*", (route) => route.fulfill({ json }));
  await expect.poll(() => page.getByRole("alert").allInnerTexts()).toEqual(["acme waits; see ballast recover"]);
  await visit(page, "/");
  await page.getByRole("heading", { name: "Fleet" }).waitFor();
  expect(await page.locator("main").innerText()).toMatch(/^acme waits; see ballast recover\s+Fleet$/);
  alerts.push("unit 1001 of acme is out of reach");
  expect(await page.getByRole("link", { name: "unit 1001" }).getAttribute("href")).toBe("#/units/1001");
});

test("while the root service is away the page says how old it is, and then carries on", async () => {
  const page = await signedIn("/");
  await rowsOf(page, "Servers of zone z1");
  const { port } = new URL(cluster.read("root.url"));
  await cluster.kill("root");
  await page.getByText(/This is the cluster as it was at/).waitFor();
  expect(await rowsOf(page, "Servers of zone z1")).toHaveLength(3);
  cluster.processes.set("root", startBallast(["root", "--port", port, "--sql-port", "0"], { env: cluster.env }));
  await page.getByText("Live", { exact: true }).waitFor();
  await cluster.client.apply({ tenants: { later: room(1, "64M") } });
  await page.getByRole("link", { name: "later" }).waitFor();

  // What a root answers once it has become a standby.
  const error = { code: "unavailable", message: "this root service is a standby", leader: "http://127.0.0.2:2880" };
  await page.route("**/v1/**", (route) => route.fulfill({ status: 503, json: { error } }));
  const link = page.getByRole("link", { name: "Open the console on the leader" });
  expect(await link.getAttribute("href")).toBe(`${error.leader}/#/`);
  await expectUsable(page);
});
