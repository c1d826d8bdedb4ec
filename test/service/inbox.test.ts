import { once } from "node:events";
import { range } from "remeda";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { Inbox } from "../../src/root/inbox.js";

async function connected() {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const client = new WebSocket(`ws://127.0.0.1:${server.address().port}`);
  const [[socket]] = await Promise.all([once(server, "connection"), once(client, "open")]);
  onTestFinished(() => {
    client.terminate();
    server.close();
  });
  return { client, socket };
}

function fakeClock() {
  const clock = { now: 0 };
  const spy = vi.spyOn(performance, "now").mockImplementation(() => clock.now);
  onTestFinished(() => spy.mockRestore());
  return clock;
}

test("messages that have waited long go ahead of other work", async () => {
  const { socket } = await connected();
  const clock = fakeClock();
  const seen: string[] = [];
  new Inbox().listen(socket, (data) => {
    seen.push(String(data));
    clock.now += 100;
  });
  for (const word of ["a", "b", "c"]) socket.emit("message", word);
  clock.now += 1000;
  await new Promise(setImmediate);
  expect(seen).toEqual(["a", "b", "c"]);
});

test("a flood of slow messages arrives whole and in order, and other work runs in between", async () => {
  const { client, socket } = await connected();
  const clock = fakeClock();
  const seen: (number | "other")[] = [];
  new Inbox().listen(socket, (data) => {
    if (seen.push(Number(data)) === 1) setImmediate(() => seen.push("other"));
    clock.now += 1;
  });
  for (const number of range(0, 200)) client.send(String(number).padEnd(2000));
  await expect.poll(() => seen.length).toBe(201);
  expect(seen.filter((item) => item !== "other")).toEqual(range(0, 200));
  expect(seen.indexOf("other")).toBeLessThan(10);
  expect(socket.isPaused).toBe(false);
});

test("what waits for a connection that has been ended is dropped", async () => {
  const { client, socket } = await connected();
  const seen: string[] = [];
  new Inbox().listen(socket, (data) => {
    seen.push(String(data));
    socket.terminate();
  });
  for (const word of ["first", "second"]) client.send(word);
  await once(socket, "close");
  await new Promise(setImmediate);
  expect(seen).toEqual(["first"]);
});
