import { once } from "node:events";
import { onTestFinished } from "vitest";
import WebSocket from "ws";
import { createClient } from "../../src/client/client.js";
import { LINK_HEADER, LINK_VERSION } from "../../src/protocol/agent/link.js";
import { startSql, TOKEN } from "../sql/support.js";
import { emptyReport } from "../support/fleet.js";

export const SERVICE = { command: ["serve"], memory: "256M", env: { PASSWORD: "a-service-secret" } };
export const SMALL = { unit: { cpu: 1, memory: "2G" }, zones: ["z1"] };

/** A real root in this process, with the tenants acme (unit 1001) and other (1002), and a token of each scope. */
export async function startGuarded(zones = ["z1"]) {
  const sql = await startSql({ zones });
  const as = (token: string) => createClient(() => ({ urls: [sql.root.url], token }));
  const admin = as(TOKEN);
  await admin.apply({ tenants: { acme: { ...SMALL, service: SERVICE }, other: { ...SMALL, service: SERVICE } } });
  const create = async (name: string, scope: string, more = {}) =>
    (await admin.createToken({ name, scope, ...more })).token;
  const join = await create("joiner", "join");
  const tokens = {
    admin: await create("operator", "admin"),
    read: await create("watcher", "read"),
    tenant: await create("acme-ci", "tenant", { tenant: "acme" }),
    agent: (await as(join).join({ address: "127.0.9.1:2882", folderId: "disk" })).token,
    join,
  };
  const send = (method: string, path: string, token?: string, body?: unknown, headers = {}) =>
    fetch(sql.root.url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
  const stored = () => sql.root.service.read((state) => JSON.stringify(state.dump()));
  return { ...sql, as, admin, create, tokens, send, stored };
}

export async function guardedForTest() {
  const guarded = await startGuarded();
  onTestFinished(guarded.close);
  return guarded;
}

/** An agent's connection, with a test at its end. */
export async function openLink(url: string, token: string) {
  const socket = new WebSocket(`${url}/v1/agent`, {
    headers: { authorization: `Bearer ${token}`, [LINK_HEADER]: LINK_VERSION },
  });
  const received = [];
  socket.on("message", (data) => received.push(JSON.parse(String(data))));
  await once(socket, "open");
  onTestFinished(() => socket.terminate());
  const closed = once(socket, "close");
  const say = (message: object) => socket.send(JSON.stringify(message));
  const report = (address: string, folderId: string) => {
    say({
      type: "status",
      status: { address, folderId, incarnation: 1, sequence: received.length + 1, report: emptyReport() },
    });
  };
  return { received, closed, say, report };
}
