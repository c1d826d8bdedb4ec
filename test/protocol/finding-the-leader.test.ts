// The client and the agent's link, against stand-ins for roots that can be frozen or made to lie.

import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { RootLink } from "../../src/agent/root-link.js";
import { createClient, download } from "../../src/client/client.js";
import { RootFinder } from "../../src/client/root-finder.js";
import { LINK_HEADER, LINK_VERSION } from "../../src/protocol/agent/link.js";

async function startRoots(count: number) {
  const cluster = { leader: 0 as number | undefined, frozen: new Set<number>(), listed: count, holdsAnswers: false };
  const urls: string[] = [];
  const calls: { root: number; key: unknown; port: unknown }[] = [];
  const links = Array.from({ length: count }, () => new WebSocketServer({ noServer: true }));
  for (const link of links) link.on("headers", (lines) => lines.push(`${LINK_HEADER}: ${LINK_VERSION}`));
  const held: (() => void)[] = [];
  let healthCalls = 0;
  for (let root = 0; root < count; root += 1) {
    const standing = () => ({
      "ballast-roots": [...new Set([urls[root], ...urls.slice(0, cluster.listed)])].join(", "),
      ...(cluster.leader !== undefined && { "ballast-leader": urls[cluster.leader] }),
    });
    const server = createServer((request: IncomingMessage, response) => {
      const isHealth = request.url.startsWith("/v1/health");
      if (isHealth) healthCalls += 1;
      else calls.push({ root, key: request.headers["idempotency-key"], port: request.socket.remotePort });
      if (cluster.frozen.has(root)) return;
      const leads = cluster.leader === root;
      const body = leads ? { root } : { error: { code: "unavailable", message: "it is a standby" } };
      const answer = () => void response.writeHead(leads ? 200 : 503, standing()).end(JSON.stringify(body));
      if (leads && cluster.holdsAnswers && !isHealth) held.push(answer);
      else answer();
    });
    links[root].on("headers", (lines) => lines.push(...Object.entries(standing()).map((pair) => pair.join(": "))));
    server.on("upgrade", (request, socket, head) => {
      const lines = Object.entries(standing()).map((pair) => `${pair.join(": ")}\r\n`);
      if (cluster.leader === root) links[root].handleUpgrade(request, socket, head, () => {});
      else socket.end(`HTTP/1.1 503 Service Unavailable\r\n${lines.join("")}\r\n`);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    urls.push(`http://127.0.0.1:${server.address().port}`);
    onTestFinished(() => server.close().closeAllConnections());
  }
  const told =
    (...given: string[]) =>
    () => ({ urls: given, token: "token" });
  return Object.assign(cluster, { urls, calls, links, held, told, healthCalls: () => healthCalls });
}

test("a client that is told of a standby alone goes to the leader, stays there, and keeps its connection", async () => {
  const roots = await startRoots(3);
  const client = createClient(roots.told(roots.urls[2]));
  for (let call = 0; call < 3; call += 1) expect(await client.parameters()).toEqual({ root: 0 });
  expect(roots.calls.map(({ root }) => root)).toEqual([2, 0, 0, 0]);
  expect(new Set(roots.calls.slice(1).map(({ port }) => port)).size).toBe(1);
  expect(await text(await download(roots.told(roots.urls[1]), "/v1/backup"))).toBe('{"root":0}');
});

test("a command that could wait ten minutes leaves a frozen leader for the next, under the same key", async () => {
  const roots = await startRoots(3);
  const client = createClient(roots.told(roots.urls[0]));
  await client.parameters();
  roots.frozen.add(0);
  const answer = client.apply({ tenants: {} });
  await expect.poll(roots.healthCalls).toBeGreaterThan(0);
  roots.leader = 2;
  expect(await answer).toEqual({ root: 2 });
  expect(roots.calls.slice(1)).toMatchObject([0, 2].map((root) => ({ root, key: roots.calls[1].key })));
});

test("a leader that was replaced is found again when it takes over from its successor", async () => {
  const roots = await startRoots(2);
  const client = createClient(roots.told(roots.urls[0]));
  await client.parameters();
  for (const leader of [1, 0]) {
    Object.assign(roots, { leader, frozen: new Set([1 - leader]) });
    expect(await client.apply({ tenants: {} })).toEqual({ root: leader });
  }
});

test("a read waits out an election", async () => {
  const roots = await startRoots(2);
  roots.leader = undefined;
  const answer = createClient(roots.told(roots.urls[0])).parameters();
  await expect.poll(() => roots.calls.length).toBeGreaterThan(4);
  roots.leader = 1;
  expect(await answer).toEqual({ root: 1 });
});

test("a slow leader with two names is not taken for its own successor", async () => {
  const roots = await startRoots(2);
  const client = createClient(roots.told(roots.urls[0].replace("127.0.0.1", "localhost")));
  await client.parameters();
  roots.holdsAnswers = true;
  const answer = client.parameters();
  await expect.poll(roots.healthCalls).toBeGreaterThan(2);
  expect(roots.held).toHaveLength(1);
  roots.held[0]();
  expect(await answer).toEqual({ root: 0 });
});

test("no root can send a client from https to http, or to what is no URL", () => {
  const finder = new RootFinder();
  finder.use({ urls: ["https://a"], token: "token" });
  finder.hear("https://a", {
    "ballast-roots": "https://a, http://b, ftp://c, nonsense, https://d",
    "ballast-leader": "http://b",
  });
  expect(finder.urls).toEqual(["https://a", "https://d"]);
});

test("an agent finds the leader through a standby, hears of a new root, and leaves a silent leader for it", async () => {
  const roots = await startRoots(3);
  roots.listed = 2;
  const troubles: string[] = [];
  const link = new RootLink(roots.told(roots.urls[1]), {
    connected() {},
    message() {},
    trouble: (cause) => troubles.push(cause),
  });
  onTestFinished(() => link.close());
  link.open();
  const linked = () => roots.links.map(({ clients }) => clients.size);
  await expect.poll(linked).toEqual([1, 0, 0]);
  roots.frozen.add(0).add(1);
  Object.assign(roots, { listed: 3, leader: 2 });
  for (const socket of roots.links[0].clients) socket.send(JSON.stringify({ type: "roots", urls: roots.urls }));
  await expect.poll(linked).toEqual([0, 0, 1]);
  expect(troubles).toEqual([]);
});

test("a URL that names the SQL port is told so", async () => {
  const server = createTcpServer((socket) => socket.on("error", () => {}).write("J\0\0\0\n5.7.25")).listen(
    0,
    "127.0.0.1",
  );
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const client = createClient(() => ({ urls: [`http://127.0.0.1:${server.address().port}`], token: "secret" }));
  await expect(client.status()).rejects.toThrow("does not speak HTTP");
});
