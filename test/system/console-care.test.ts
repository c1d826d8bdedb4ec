// Looking after a cluster from the console, in Chromium: its use, its data, its releases and its tokens.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchChromium } from "../support/chromium.js";
import { TestCluster } from "../support/cluster.js";
import { expectUsable, MARKUP, openTab, rowsOf } from "../support/console.js";
import { notesTenant, readNote, writeNote } from "../support/notes.js";
import { dataOf, refreshed } from "../support/protection.js";

let cluster: TestCluster;
let browser: Browser;

beforeAll(async () => {
  const parameters = { usage_sample_time: "1s" };
  [browser, cluster] = await Promise.all([launchChromium(), TestCluster.start({ servers: 2, parameters })]);
});
afterAll(() => Promise.all([browser?.close(), cluster?.stop()]));

const button = (within, name: string) => within.getByRole("button", { name, exact: true });
const visit = (page, path: string) => page.goto(`${cluster.read("root.url")}/#${path}`);
const small = (service = {}, more = {}) => ({ ...notesTenant(service, { cpu: 0.25, memory: "192M" }), ...more });
const unitOf = async (tenant: string) => (await cluster.units(tenant))[0];
const operationsOf = async (kind: string) =>
  (await cluster.client.operations()).operations.filter((each) => each.kind === kind);

async function signedIn(path: string) {
  const { code } = await cluster.client.signInCode();
  const page = await openTab(browser, `${cluster.read("root.url")}/#code=${code}`);
  await button(page, "Sign out").waitFor();
  await visit(page, path);
  return page;
}

async function dialogOf(within, page, opener: string) {
  await button(within, opener).click();
  return page.getByRole("dialog");
}

/** Confirms with a double click, and gives the text of the outcome once it has ended. */
async function confirm(page, label: string) {
  await button(page.getByRole("dialog"), label).dblclick();
  const outcome = page.getByRole("region", { name: "Your actions" }).getByRole("status");
  await outcome.getByText(/^(Done|Failed|Not done|Not known)$/).waitFor();
  const text = await outcome.textContent();
  await button(outcome, "Dismiss").click();
  return text;
}

test("a snapshot is taken and restored, and the trash gives back what it replaced", async () => {
  const snapshots = { repository: join(cluster.folder, "repository"), password: "correct-horse" };
  const [unit] = await cluster.apply({ shop: small({}, { snapshots }) });
  await writeNote(unit, "note", "first");
  const page = await signedIn(`/units/${unit.id}`);
  await page.getByText("None taken yet").waitFor();
  await button(page, "Take a snapshot…").click();
  expect(await confirm(page, "Take it")).toMatch(/^Done.*Took snapshot/);
  expect(await operationsOf("snapshot")).toHaveLength(1);

  await writeNote(unit, "note", "second");
  const dialog = await dialogOf(page, page, "Restore…");
  await dialog.getByRole("radio").check();
  await dialog.getByText("What the unit holds now goes to the trash.").waitFor();
  await expectUsable(page);
  expect(await confirm(page, "Restore")).toMatch(/^Done/);
  expect(await readNote(await unitOf("shop"), "note")).toBe("first");

  await page.getByRole("link", { name: "the trash" }).click();
  await button(page, "Restore…").click();
  await dialog.getByText("It gets the copy").waitFor();
  expect(await confirm(page, "Restore")).toMatch(/^Done/);
  expect(await readNote(await unitOf("shop"), "note")).toBe("second");

  await expect.poll(() => rowsOf(page, "Trash")).toHaveLength(1);
  await button(page, "Delete…").first().click();
  expect(await confirm(page, "Delete for good")).toMatch(/^Done/);
  expect((await cluster.client.trash()).entries).toEqual([]);

  const [other] = await cluster.apply({ staging: small() });
  await visit(page, `/units/${other.id}`);
  await button(page, "Restore…").click();
  await dialog.getByLabel("Snapshots of tenant").fill("shop");
  await dialog.getByRole("radio").check();
  await dialog.getByText("That is the data of another tenant, shop.").waitFor();
  expect(await confirm(page, "Restore")).toMatch(/^Done/);
  expect(await readNote(await unitOf("staging"), "note")).toBe("first");
  for (const tenant of ["shop", "staging"]) await cluster.client.dropTenant({ tenant });
});

test("a tenant's page charts its use, points its address, and rolls back only what it showed", async () => {
  const release = (name: string) => small({ env: { RELEASE: name }, health: { every: "1s" } }, { units: 2 });
  await cluster.apply({ web: release("one") });
  await cluster.client.apply({ tenants: { web: release(MARKUP) } });
  await expect.poll(async () => (await cluster.client.status()).tenants[0].rollout).toBeUndefined();
  const [, second] = await cluster.ready("web");
  await expect.poll(async () => (await cluster.client.usage({ tenant: "web" })).memoryMb.some(Boolean)).toBe(true);
  const page = await signedIn("/tenants/web");
  const memory = page.getByRole("figure", { name: "Memory" });
  await memory.getByText("384M reserved now").waitFor();
  await memory.getByText(/highest [1-9]/).waitFor();
  await page.getByText("Healthy", { exact: true }).first().waitFor();
  await expectUsable(page);

  const dialog = await dialogOf(page, page, "Point the address…");
  await dialog.getByRole("radio", { name: `Unit ${second.id}` }).check();
  expect(await confirm(page, "Point it there")).toMatch(/^Done/);
  expect((await cluster.client.gatewayRoutes()).routes.filter(({ units }) => units[0] === second.id)).toHaveLength(2);

  await button(page, "Roll back to 1").click();
  await dialog.getByText("service.env.RELEASE").waitFor();
  await cluster.client.apply({ tenants: { web: { ...release(MARKUP), pinned: true } } });
  await button(dialog, "Roll back").click();
  await dialog.getByText("Nothing was done").waitFor();
  await dialog.getByText("pinned", { exact: true }).waitFor();
  expect(await confirm(page, "Roll back")).toMatch(/^Done/);
  expect((await cluster.client.history({ tenant: "web" })).revisions).toHaveLength(4);

  await visit(page, "/plan/balance");
  await page.getByRole("radio", { name: "Measured use" }).check();
  await button(page, "Preview").click();
  await page.getByRole("heading", { name: /ceiling|relieves/ }).waitFor();
  expect(await rowsOf(page, "Measured use")).toHaveLength(2);
  await cluster.client.dropTenant({ tenant: "web" });
});

test("a proposed size is taken", async () => {
  const command = ["sh", "-c", "head -c 3000000 /dev/zero > ${DATA_DIR}/full; exec sleep 600"];
  const entry = { unit: { cpu: 0.25, memory: "64M", maxDisk: "3M" }, service: { command, ready: ["true"] } };
  await cluster.client.apply({ tenants: { full: entry } });
  await expect
    .poll(async () => (await cluster.client.advise({ tenant: "full" })).advice[0].disk.proposedMaxMb)
    .toBe(256);
  const page = await signedIn("/health");
  const dialog = await dialogOf(page, page, "Take 256M");
  await dialog.getByText("3M → 256M").waitFor();
  expect(await confirm(page, "Resize")).toMatch(/^Done/);
  expect((await unitOf("full")).maxDiskMb).toBe(256);
  await cluster.client.dropTenant({ tenant: "full" });
});

test("a proposed CPU reservation is taken, and its ceiling stays", async () => {
  const command = ["sh", "-c", "while :; do head -c 1M /dev/zero | md5sum >/dev/null; sleep 0.2; done"];
  const entry = { unit: { cpu: 0.001, maxCpu: 2, memory: "64M" }, service: { command, ready: ["true"] } };
  await cluster.apply({ busy: entry });
  await expect.poll(async () => (await cluster.client.advise({ tenant: "busy" })).advice[0].cpu.proposed).toBeDefined();
  const page = await signedIn("/tenants/busy");
  await page
    .getByRole("row", { name: /Short of CPU/ })
    .getByRole("button")
    .click();
  const [, taken] = /^Done.*CPU of busy: set to (\d\.\d+)/.exec(await confirm(page, "Resize"));
  expect(await unitOf("busy")).toMatchObject({ cpu: Number(taken), maxCpu: 2 });
  await cluster.client.dropTenant({ tenant: "busy" });
});

test("a plan by measured use parts two units that reservations would leave together", async () => {
  const command = ["sh", "-c", "dd if=/dev/zero bs=140M count=1 | sleep 600"];
  const entry = { unit: { cpu: 0.05, memory: "160M" }, service: { command, ready: ["true"] } };
  const held = { ...entry, servers: [cluster.address(1)] };
  await cluster.apply({ one: held, two: held });
  await cluster.apply({ one: entry, two: entry });
  const byUse = ["plan", "balance", "--by", "used", "--memory-ceiling", "10"];
  await expect.poll(async () => (await cluster.json(byUse)).moves).toHaveLength(1);
  const page = await signedIn("/plan/balance");
  await page.getByText("Measured use", { exact: true }).click();
  await page.getByLabel(/^Memory ceiling/).fill("10");
  await page.keyboard.press("Enter");
  await page.getByText("No server keeps passing a ceiling after 1 move").waitFor();
  expect((await rowsOf(page, "Measured use"))[0][2]).toMatch(/^1\d(\.\d)?% → \d(\.\d)?%$/);
  await expectUsable(page);
  await button(page, "Apply 1 move").click();
  await page.getByRole("region", { name: "Your actions" }).getByText("1 of 1 move done").waitFor();
  expect((await unitOf("one")).server).not.toBe((await unitOf("two")).server);
  for (const tenant of ["one", "two"]) await cluster.client.dropTenant({ tenant });
});

test("a job is started by hand, shows its attempts, runs its failed index again, and is stopped", async () => {
  const script = '[ "$TASK_INDEX" = 0 ] && exit; [ -e "$0" ] && exec sleep 600; echo no luck >&2; exit 3';
  const mended = join(cluster.folder, "mended");
  const report = { command: ["sh", "-c", script, mended], schedule: "0 3 1 1 *", count: 2, retries: 1 };
  await cluster.apply({ batch: { unit: { cpu: 1, memory: "256M" }, jobs: { report } } });
  const page = await signedIn("/jobs");
  expect((await rowsOf(page, "Jobs"))[0].slice(0, 3)).toEqual(["batch", "report", "0 3 1 1 * UTC"]);
  await button(page, "Start…").click();
  expect(await confirm(page, "Start")).toMatch(/^Done/);
  await button(page, "Run what failed…").waitFor();
  const attempts = (await rowsOf(page, "Attempts")).map(([, index, number]) => [index, number].join());
  expect(attempts).toEqual(["1,2", "1,1", "0,1"]);
  await page.getByText("no luck", { exact: true }).waitFor();

  writeFileSync(mended, "");
  const dialog = await dialogOf(page, page, "Run what failed…");
  await dialog.getByText("Failed: index 1.").waitFor();
  expect(await confirm(page, "Run again")).toMatch(/^Done/);
  await page.getByText("1 of 2 done, 1 running").waitFor();
  await button(page, "Stop job…").click();
  expect(await confirm(page, "Stop job")).toMatch(/^Done/);
  await cluster.client.dropTenant({ tenant: "batch" });
});

test("tasks that are run with a count show that they are stopping, and the stop is still followed after a reload", async () => {
  await cluster.apply({ many: { unit: { cpu: 1, memory: "256M" } } });
  const page = await signedIn("/tenants/many");
  const dialog = await dialogOf(page, page, "Run a task");
  await dialog.getByLabel("Command").fill("sleep 600");
  await dialog.getByLabel("Count").fill("2");
  await dialog.getByLabel("Retries").fill("1");
  await button(dialog, "Run").click();
  await page.getByText("0 of 2 done, 2 running").waitFor();
  const [{ id, progress }] = (await cluster.client.tasks({ tenant: "many" })).tasks;
  expect(progress).toMatchObject({ count: 2, retries: 1 });

  // A frozen agent cannot end them, however slow the browser is.
  const { child } = cluster.processes.get(cluster.agentAt((await unitOf("many")).server));
  child.kill("SIGSTOP");
  try {
    await button(page, "Stop job…").click();
    await button(dialog, "Stop job").click();
    await page.getByText("Under way", { exact: true }).waitFor();
    await page.reload();
    await page.getByText("Stopping", { exact: true }).waitFor();
    expect((await cluster.client.task({ id })).stopping).toBe(true);
  } finally {
    child.kill("SIGCONT");
  }
  await page.getByRole("region", { name: "Your actions" }).getByText("Done", { exact: true }).waitFor();
  await cluster.client.dropTenant({ tenant: "many" });
});

test("a token's secret shows once, and works until it is revoked", async () => {
  const page = await signedIn("/tokens");
  const dialog = await dialogOf(page, page, "New token");
  await dialog.getByLabel("Name").fill("grafana");
  await button(dialog, "Create").dblclick();
  const headers = { authorization: `Bearer ${await page.locator(".secret").textContent()}` };
  const ask = async () => (await fetch(`${cluster.read("root.url")}/v1/token`, { headers })).status;
  expect(await ask()).toBe(200);
  await button(page.getByRole("row", { name: /grafana/ }), "Revoke…").click();
  expect([await confirm(page, "Revoke"), await ask()]).toEqual(["DoneRevoke grafana", 401]);
});

test("a unit whose data has gone starts from the copy that a move left in the trash", async () => {
  const [first] = await cluster.apply({ moved: small() });
  await writeNote(first, "note", "before the move");
  const to = cluster.address(3 - cluster.agentAt(first.server));
  await cluster.ballast(["migrate", String(first.id), to]);
  await cluster.ballast(["stop", "moved"]);
  rmSync(dataOf(cluster, await unitOf("moved")), { recursive: true });
  await cluster.client.controlUnit({ unit: first.id, action: "start" });
  await expect.poll(async () => (await unitOf("moved")).state).toBe("dataMissing");

  const page = await signedIn(`/units/${first.id}`);
  const dialog = await dialogOf(page, page, "Give up…");
  await dialog.getByRole("radio", { name: "The copy put in the trash" }).check();
  expect(await confirm(page, "Give up its data")).toMatch(/^Done/);
  expect(await readNote((await cluster.ready("moved"))[0], "note")).toBe("before the move");
  await cluster.client.dropTenant({ tenant: "moved" });
});

test("after maintenance, a unit whose data has gone gives it up; one whose server dies fails over", async () => {
  const [ledger] = await cluster.apply({ ledger: small({}, { standby: { every: "1s" } }) });
  const [bare] = await cluster.apply({ bare: small({}, { servers: [ledger.server] }) });
  await writeNote(ledger, "note", "kept");
  await refreshed(cluster, ledger.id);
  const page = await signedIn(`/servers/${ledger.server}`);
  const dialog = await dialogOf(page, page, "Maintenance…");
  await dialog.getByText(`units ${ledger.id}, ${bare.id}, of ledger, bare`).waitFor();
  expect(await confirm(page, "Begin maintenance")).toMatch(/^Done.*Open again/);
  expect([(await unitOf("bare")).state, await operationsOf("maintain")]).toMatchObject(["stopped", { length: 1 }]);

  rmSync(dataOf(cluster, bare), { recursive: true });
  await cluster.client.undrain({ servers: [ledger.server] });
  await expect.poll(async () => (await unitOf("bare")).state).toBe("dataMissing");
  await visit(page, `/units/${bare.id}`);
  await button(page, "Give up…").click();
  await dialog.getByRole("radio", { name: "No data" }).check();
  expect(await confirm(page, "Give up its data")).toMatch(/^Done/);
  expect((await unitOf("bare")).state).toBe("running");

  await visit(page, `/units/${ledger.id}`);
  await button(page, "Fail over…").click();
  await dialog.getByText("This loses no writes").waitFor();
  await cluster.kill(cluster.agentAt(ledger.server));
  await expect.poll(async () => (await cluster.client.failover({ unit: ledger.id, dryRun: true })).isMove).toBe(false);
  await button(dialog, "Fail over").click();
  await dialog.getByText("Nothing was done").waitFor();
  expect(await operationsOf("failover")).toEqual([]);
  await dialog.getByText("make sure that it is off").waitFor();
  expect(await confirm(page, "Fail over")).toMatch(/^Done.*went on from its standby/);
  expect(await readNote((await cluster.ready("ledger"))[0], "note")).toBe("kept");
});
