import { once } from "node:events";
import { get } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { EVENTS_KEPT } from "../../src/root/core/state/state.js";
import { TestCluster } from "../support/cluster.js";
import { bearer, listen, rootInProcess } from "./support.js";

const ids = (events) => events.map(({ id }) => id);

test("a standard client gets every event once and in order, across a kill of the root service", async () => {
  const cluster = await TestCluster.forTest({ servers: 0 });
  const listeners = ["", "?after=0"].map((query) =>
    listen(() => cluster.read("root.url"), cluster.read("admin.token"), query),
  );
  const [fromNow, fromStart] = listeners;
  const before = await cluster.events();
  await expect.poll(() => [fromNow.position.length, fromStart.message.length]).toEqual([1, before.length]);
  await cluster.kill("root");
  await cluster.startRoot();
  for (const seconds of [11, 12, 13]) await cluster.set({ lease_time: `${seconds}s` });
  const all = await cluster.events();
  await expect.poll(() => fromStart.message).toEqual(all);
  await expect.poll(() => fromNow.message).toEqual(all.slice(before.length));
  expect(listeners.flatMap(({ gap }) => gap)).toEqual([]);
});

test("filters combine, and text with line breaks stays one event", async () => {
  const { url, token, record } = await rootInProcess();
  const message = "one\r\n\r\nevent: end\ndata: two";
  await record(500, { tenant: "other", kind: "b", severity: "alert" });
  await record(1, { tenant: "acme", kind: "a" });
  await record(1, { tenant: "acme", kind: "c", severity: "alert" });
  const first = await record(1, { tenant: "acme", kind: "a", severity: "warning", message });
  const heard = listen(() => url, token, "?after=0&tenant=acme&kind=a,b&severity=warning");
  const second = await record(1, { tenant: "acme", kind: "b", severity: "alert" });
  await expect.poll(() => ids(heard.message)).toEqual([first, second]);
  expect([heard.message[0].message, heard.end]).toEqual([message, []]);
});

test("the stream and the list agree on an event's fields, and on how kinds are written", async () => {
  const { url, token, record, client } = await rootInProcess();
  await record(1, { tenant: "acme", tenantId: 1002, kind: "b" });
  const { events } = await client.events({ kind: "a, b" });
  expect(events).toHaveLength(1);
  const heard = listen(() => url, token, "?after=0&kind=a,%20b");
  await expect.poll(() => heard.message).toEqual(events);
});

test("a place that history has dropped, skipped or never had is told as a gap", async () => {
  const { url, token, record, service } = await rootInProcess();
  await service.execute((state) => {
    for (const { id } of state.events.all()) state.events.delete(id);
    state.counters.put({ name: "event", last: EVENTS_KEPT + 100 });
  });
  const last = await record(1);
  const [old, future] = [7, last + 50].map((after) => listen(() => url, token, `?after=${after}`));
  await expect.poll(() => future.gap).toEqual([{ reason: "unknown", after: last + 50, resumesAfter: last }]);
  await record(1);
  await expect.poll(() => [ids(old.message), ids(future.message)]).toEqual([[last, last + 1], [last + 1]]);
  expect(old.gap).toEqual([{ reason: "dropped", after: 7, resumesAfter: last - 1 }]);
});

test("a reader that stops reading is not buffered for, and is told what was dropped meanwhile", async () => {
  const { url, token, record, service } = await rootInProcess();
  const request = get(`${url}/v1/events/stream`, { headers: bearer(token) });
  onTestFinished(() => void request.destroy());
  const [response] = await once(request, "response");
  const other = listen(() => url, token, "?kind=last");
  await expect.poll(() => other.position).toHaveLength(1);
  const flood = await record(2000, { message: "x".repeat(10_000) });
  await record(1, { kind: "last" });
  await expect.poll(() => other.message).toHaveLength(1);
  await service.execute((state) => state.events.delete(flood));
  let tail = "";
  for await (const chunk of response) {
    tail = tail.slice(-500) + chunk;
    if (tail.includes('"kind":"last"')) break;
  }
  expect(tail).toContain(`{"reason":"dropped","after":${flood - 1},"resumesAfter":${flood}}`);
});

test("it ends, with the reason, when the token is revoked or the root service stops leading", async () => {
  const { url, token, client, service } = await rootInProcess();
  const reader = await client.createToken({ name: "reader", scope: "read" });
  const [revoked, kept] = [reader.token, token].map((secret) => listen(() => url, secret));
  await expect.poll(() => [revoked.position.length, kept.position.length]).toEqual([1, 1]);
  await client.revokeToken({ name: "reader" });
  await expect.poll(() => revoked.end).toMatchObject([{ reason: "unauthorized" }]);
  expect([revoked.message, kept.end]).toEqual([[], []]);
  await service.close();
  await expect.poll(() => kept.end).toMatchObject([{ reason: "unavailable" }]);
});

test("bad requests are refused in JSON, and the route is in OpenAPI", async () => {
  const root = await rootInProcess();
  const refusal = async (query, headers = {}) => {
    const response = await root.get(`/v1/events/stream${query}`, headers);
    return `${response.status} ${(await response.json()).error.message}`;
  };
  expect(await refusal("?after=-1")).toBe("400 after: must be a whole number");
  expect(await refusal("?tennant=a")).toMatch(/^400 .*tennant/);
  expect(await refusal("?severity=grave")).toMatch(/^400 severity: .*warning/);
  expect(await refusal("", { "last-event-id": "abc" })).toBe("400 Last-Event-ID: must be a whole number");
  const { paths } = await (await root.get("/v1/openapi.json")).json();
  const { parameters, responses } = paths["/v1/events/stream"].get;
  expect(parameters.map(({ name }) => name)).toEqual(expect.arrayContaining(["after", "kind", "last-event-id"]));
  expect(Object.keys(responses[200].content)).toEqual(["text/event-stream"]);
});

test("streams are limited, and one that its reader leaves frees its place", async () => {
  const root = await rootInProcess();
  const open = () => root.get("/v1/events/stream");
  const streams = await Promise.all(Array.from({ length: 256 }, open));
  expect(new Set(streams.map(({ status }) => status))).toEqual(new Set([200]));
  expect((await (await open()).json()).error.message).toMatch(/256 event streams are open/);
  await Promise.all(streams.map(({ body }) => body.cancel()));
  await root.record(1);
  await expect.poll(async () => (await open()).status).toBe(200);
});
