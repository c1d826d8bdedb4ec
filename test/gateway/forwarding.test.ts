import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Gateway } from "../../src/gateway/gateway.js";
import { freePort } from "../support/cluster.js";
import { ownLoopbackHost } from "../support/gateway.js";

const PORT = 16_000;

async function listen(handle, port = 0, host = "127.0.0.1") {
  const sockets = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    handle(socket);
  });
  await once(server.listen(port, host), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { server, sockets, endpoint: `${host}:${server.address().port}` };
}

/** Answers only after the client's half-close. */
function answering(name: string, port = 0) {
  return listen((socket) => {
    let heard = "";
    socket.on("data", (data) => (heard += data)).on("end", () => socket.end(`${name}:${heard}`));
  }, port);
}

async function openGateway({ holdMs = 600_000, maxHeld = 100 } = {}) {
  const host = ownLoopbackHost();
  const lines: string[] = [];
  const note = (line) => lines.push(line);
  const gateway = await Gateway.open({ host, holdMs, maxHeld, log: { info: note, warn: note, error: note } });
  onTestFinished(() => gateway.follow([]));
  const said = (words: string) => expect.poll(() => lines.join("\n")).toContain(words);
  const dial = () => {
    const socket = connect({ host, port: PORT, allowHalfOpen: true }).on("error", () => {});
    onTestFinished(() => void socket.destroy());
    return socket;
  };
  return {
    host,
    lines,
    said,
    dial,
    ask: (question: string) => text(dial().end(question)),
    held: (count: number) => expect.poll(() => gateway.ports.get(PORT).held.size).toBe(count),
    async route(endpoints: string[], { units = [1], tenant = "acme" } = {}) {
      gateway.follow([{ port: PORT, tenant, units, endpoints }]);
      await said(`(${tenant})`);
    },
  };
}

const failureOf = (socket) => once(socket.resume(), "error").then(([error]) => error.code);

test("a half-close passes in each direction, and the other direction stays open", async () => {
  const { route, ask, dial } = await openGateway();
  await route([(await answering("a")).endpoint]);
  expect(await ask("hello")).toBe("a:hello");

  let heard = "";
  await route([(await listen((socket) => socket.end("bye").on("data", (data) => (heard += data)))).endpoint]);
  const client = dial().resume();
  await once(client, "end");
  client.end("still here");
  await expect.poll(() => heard).toBe("still here");
});

test("connections, and all that they sent, are held through a pause", async () => {
  const { route, ask, dial, held } = await openGateway();
  await route([]);
  const large = randomBytes(2 ** 21).toString("hex");
  const answers = Promise.all([ask("one"), ask(""), text(dial().end(large))]);
  await held(3);
  await route([(await answering("new")).endpoint]);
  const [one, empty, long] = await answers;
  expect([one, empty, long === `new:${large}`]).toEqual(["new:one", "new:", true]);
});

test("a refusal before the route has changed is held too, whether the service moves or comes back", async () => {
  const { route, ask, held } = await openGateway();
  const port = await freePort();
  await route([`127.0.0.1:${port}`]);
  const moved = ask("x");
  await held(1);
  await route([(await answering("elsewhere")).endpoint]);
  expect(await moved).toBe("elsewhere:x");

  await route([`127.0.0.1:${port}`]);
  const returned = ask("y");
  await held(1);
  await answering("back", port);
  expect(await returned).toBe("back:y");
});

test("a shared port takes its endpoints in turn, and passes over one that refuses", async () => {
  const { route, ask } = await openGateway();
  const [a, b] = [await answering("a"), await answering("b")];
  await route([a.endpoint, b.endpoint], { units: [1, 2] });
  const four = async () => (await Promise.all(["", "", "", ""].map(ask))).sort();
  expect(await four()).toEqual(["a:", "a:", "b:", "b:"]);
  a.server.close();
  expect(await four()).toEqual(["b:", "b:", "b:", "b:"]);
});

test("a service that does not read holds the client back, and then gets every byte", async () => {
  const { route, dial } = await openGateway();
  const service = await listen(() => {});
  await route([service.endpoint]);
  const [client, chunk, sent] = [dial(), randomBytes(2 ** 20), createHash("sha256")];
  await expect.poll(() => service.sockets.length).toBe(1);
  const drains = () => once(client, "drain", { signal: AbortSignal.timeout(300) }).then(Boolean, () => false);
  let sentMb = 0;
  do {
    sent.update(chunk);
    sentMb += 1;
  } while ((client.write(chunk) || (await drains())) && sentMb < 256);
  expect(sentMb).toBeLessThan(128);
  client.end();
  const received = createHash("sha256").update(await buffer(service.sockets[0]));
  expect(received.digest("hex")).toBe(sent.digest("hex"));
});

test("a reset passes as a reset, in each direction", async () => {
  const { route, dial } = await openGateway();
  const service = await listen((socket) => socket.write("hi"));
  await route([service.endpoint]);
  const first = dial();
  await once(first, "data");
  service.sockets[0].resetAndDestroy();
  expect(await failureOf(first)).toBe("ECONNRESET");

  const other = dial();
  await once(other, "data");
  other.resetAndDestroy();
  expect(await failureOf(service.sockets[1])).toBe("ECONNRESET");
});

test("a connection that no service takes in time is reset", async () => {
  const { route, dial, said, held } = await openGateway({ holdMs: 100 });
  await route([]);
  expect(await failureOf(dial())).toBe("ECONNRESET");
  await said("drops connections that no service took within 100ms");
  await held(0);
});

test("past the limit new connections are turned away, and a client that resets frees its place", async () => {
  const { route, dial, ask, said, held } = await openGateway({ maxHeld: 2 });
  await route([]);
  const [kept, leaving] = [ask("kept"), dial()];
  await held(2);
  expect(await failureOf(dial())).toBe("ECONNRESET");
  await said("turns new connections away: it holds 2 connections");
  leaving.resetAndDestroy();
  await held(1);
  await route([(await answering("a")).endpoint]);
  expect(await kept).toBe("a:kept");
});

test("a port in use is reported once, and opened when it is free", async () => {
  const { host, route, ask, said, lines } = await openGateway();
  const squatter = await listen(() => {}, PORT, host);
  await route([(await answering("a")).endpoint]);
  expect(lines).toEqual([`cannot listen on ${host}:${PORT} (acme): the port is in use; trying again every second`]);
  squatter.server.close();
  await said("is open");
  expect(await ask("x")).toBe("a:x");
});

test("once a unit runs elsewhere, nothing more reaches its old copy", async () => {
  const { route, dial } = await openGateway();
  let heard = "";
  const old = await listen((socket) => socket.on("data", (data) => (heard += data)));
  await route([old.endpoint]);
  const client = dial();
  await expect.poll(() => old.sockets.length).toBe(1);
  await route([]);
  client.write("while it stops;");
  await expect.poll(() => heard).toBe("while it stops;");
  await route([(await answering("new")).endpoint]);
  client.write("too late");
  expect(await failureOf(client)).toBe("ECONNRESET");
  expect(heard).toBe("while it stops;");
});

test("a slow client still gets all that the old copy sent", async () => {
  const { route, dial } = await openGateway();
  const answer = randomBytes(2 ** 25);
  const old = await listen((socket) => socket.end(answer));
  await route([old.endpoint]);
  const client = dial();
  await once(client, "readable");
  await route([(await answering("new")).endpoint]);
  await new Promise((resolve) => setTimeout(resolve, 1200));
  expect((await buffer(client)).equals(answer)).toBe(true);
});

test("connections that wait for one tenant never reach the next owner of the port", async () => {
  const { route, dial, ask, held } = await openGateway();
  await route([]);
  const failure = failureOf(dial());
  await held(1);
  const next = await answering("other");
  await route([next.endpoint], { tenant: "other" });
  expect(await failure).toBe("ECONNRESET");
  await expect.poll(() => ask("x").catch(String)).toBe("other:x");
  expect(next.sockets).toHaveLength(1);
});
