import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/client.js";
import { startRoot } from "../../src/root/start.js";
import { scratchFolder } from "../support/cli.js";
import { guardedForTest, openLink } from "./support.js";

async function rootWith(storePath: string, token: string) {
  const root = await startRoot({
    storePath,
    token,
    host: "127.0.0.1",
    port: 0,
    version: "0",
    log: pino({ enabled: false }),
  });
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= root.close());
  onTestFinished(close);
  return { close, as: (secret: string) => createClient(() => ({ urls: [root.url], token: secret })) };
}

test("no secret is stored, in a token, an event or a receipt", async () => {
  const { admin, tokens, stored } = await guardedForTest();
  const { code } = await admin.signInCode();
  const { token } = await admin.signIn({ code });
  await expect(admin.revokeToken({ name: tokens.read })).rejects.toThrow("no token of that name");
  const all = await stored();
  expect(all).toContain('"table":"receipts"');
  for (const secret of [...Object.values(tokens), code, token, "token-for-tests"])
    expect(all).not.toContain(secret.slice(-15));
});

test("a digest from the store is no token", async () => {
  const { root, send } = await guardedForTest();
  const { digest, nativeDigest } = await root.service.read((state) => state.tokensNamed.first("operator"));
  for (const stolen of [digest, nativeDigest]) expect((await send("GET", "/v1/token", stolen)).status).toBe(401);
});

test("a repeated creation gives one token, under a new secret, and keys are each token's own", async () => {
  const { admin, tokens, send } = await guardedForTest();
  const key = { "idempotency-key": "k" };
  const create = async () =>
    (await send("POST", "/v1/tokens", tokens.admin, { name: "ci", scope: "read" }, key)).json();
  const secrets = [(await create()).token, (await create()).token];
  expect(await Promise.all(secrets.map(async (secret) => (await send("GET", "/v1/token", secret)).status))).toEqual([
    401, 200,
  ]);
  expect((await admin.tokens({ scope: "read" })).tokens.map(({ name }) => name)).toEqual(["watcher", "ci"]);
  await admin.revokeToken({ name: "ci" });
  expect((await create()).error.code).toBe("unknown_token");

  const submit = async (token: string) =>
    (
      await (
        await send("POST", "/v1/tasks", token, { tenant: "acme", command: ["true"] }, { "idempotency-key": "t" })
      ).json()
    ).id;
  expect([await submit(tokens.admin), await submit(tokens.tenant), await submit(tokens.admin)]).toEqual([1, 2, 1]);
});

test("an expired token stops working, its connections close, and its name is free", async () => {
  const { as, create, root } = await guardedForTest();
  const token = await create("brief", "admin", { expiresIn: "1h" });
  const link = await openLink(root.url, token);
  await root.service.execute((state) =>
    state.tokens.update(state.tokensNamed.first("brief").id, { expiresAt: Date.now() + 200 }),
  );
  await link.closed;
  await expect(as(token).status()).rejects.toThrow("the token brief has expired");
  expect(await as(await create("brief", "read")).token()).toMatchObject({ name: "brief", scope: "read" });
});

test("a read that is waiting when its token is revoked gets no answer", async () => {
  const { as, admin, tokens, root } = await guardedForTest();
  const listeners = root.service.events.listenerCount("saved");
  const waiting = expect(as(tokens.read).events({ kind: "revoke_token", waitMs: 30_000 })).rejects.toThrow(
    "was revoked",
  );
  await expect.poll(() => root.service.events.listenerCount("saved")).toBeGreaterThan(listeners);
  await admin.revokeToken({ name: "watcher" });
  await waiting;
});

test("a sign-in code works once, for nothing else, and its session ends with the token that made it", async () => {
  const { as, admin, tokens } = await guardedForTest();
  const signIn = async (readOnly: boolean) => as((await as("none").signIn(await codeFor(readOnly))).token);
  const codeFor = async (readOnly: boolean) => ({ code: (await as(tokens.admin).signInCode({ readOnly })).code });
  const { code } = await codeFor(false);
  await expect(as(code).status()).rejects.toThrow("wrong");
  await expect(admin.signIn({ code: tokens.admin })).rejects.toThrow("used already");
  const raced = await Promise.allSettled([admin.signIn({ code }), admin.signIn({ code })]);
  expect(raced.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);

  const [looking, working, unused] = [await signIn(true), await signIn(false), await codeFor(false)];
  expect(await looking.token()).toMatchObject({ scope: "read", name: expect.stringMatching(/^operator:console-/) });
  await looking.signOut();
  await expect(looking.status()).rejects.toThrow("revoked");
  await expect(working.signInCode()).rejects.toThrow("cannot make links");
  await admin.revokeToken({ name: "operator" });
  await expect(working.status()).rejects.toThrow("ended with the token that made it");
  await expect(admin.signIn(unused)).rejects.toThrow("used already");
});

test("a bad request for a token is refused with its cause", async () => {
  const { admin } = await guardedForTest();
  const cases = [
    [{ name: "watcher", scope: "read" }, "exists already"],
    [{ name: "agent:127.0.0.1:2882", scope: "read" }, "a name has"],
    [{ name: "a", scope: "agent" }, "scope"],
    [{ name: "a", scope: "tenant" }, "needs its tenant"],
    [{ name: "a", scope: "tenant", tenant: "acne" }, "there is no tenant acne"],
    [{ name: "a", scope: "read", tenant: "acme" }, "cannot be held to one tenant"],
    [{ name: "a", scope: "admin", server: "127.0.0.1:2882" }, "only a join token"],
    [{ name: "a", scope: "join", expiresIn: "8d" }, "at most 7d"],
    [{ name: "a", scope: "read", expiresIn: "0" }, "under 1s"],
  ];
  for (const [input, cause] of cases) await expect(admin.createToken(input)).rejects.toThrow(cause);
});

test("a store with no tokens opens to the root's own, and a revoked one is never registered again", async () => {
  const path = join(scratchFolder(), "ballast.db");
  const database = new Database(path);
  database.exec(readFileSync(new URL("../store/fixtures/format-1.sql", import.meta.url), "utf8"));
  database.close();
  const first = await rootWith(path, "first");
  expect((await first.as("first").status()).units).not.toEqual([]);
  await expect(first.as("first").revokeToken({ name: "admin" })).rejects.toThrow("the last admin token");
  await first.close();

  const second = await rootWith(path, "second");
  expect([(await second.as("first").token()).name, (await second.as("second").token()).name]).toEqual([
    "admin",
    "admin-2",
  ]);
  await second.as("second").revokeToken({ name: "admin" });
  await second.close();

  const again = await rootWith(path, "first");
  await expect(again.as("first").status()).rejects.toThrow("the token admin was revoked");
  expect((await again.as("second").tokens()).tokens).toMatchObject([{ name: "admin-2" }]);
});
