import { join } from "node:path";
import { EventSource } from "eventsource";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.js";
import { startRoot } from "../../src/root/start.js";
import { scratchFolder, startBallast } from "../support/cli.js";

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** A real root service in this process, so that a test can record events by the thousand. */
export async function rootInProcess() {
  const [token, logged] = ["the-admin-token", []];
  const log = pino({}, { write: (line) => logged.push(JSON.parse(line)) });
  const storePath = join(scratchFolder(), "ballast.db");
  const root = await startRoot({ storePath, host: "127.0.0.1", port: 0, token, version: "1.2.3", log });
  onTestFinished(() => root.close());
  return {
    ...root,
    token,
    logged,
    client: createClient(() => ({ urls: [root.url], token })),
    get: (path: string, headers = {}) => fetch(root.url + path, { headers: { ...bearer(token), ...headers } }),
    /** Gives the id of the last. */
    record: (count: number, fields = {}) =>
      root.service.execute((state) => {
        for (let n = 0; n < count; n++) state.record({ kind: "note", message: `note ${n}`, ...fields });
        return state.counters.get("event").last;
      }),
  };
}

/** A standard client. `url` is asked at each attempt, since a root service may come back on another port. */
export function listen(url: () => string, token: string, query = "") {
  const heard = { message: [], position: [], gap: [], end: [] };
  const source = new EventSource("http://127.0.0.1/", {
    fetch: async (_, init) =>
      fetch(`${url()}/v1/events/stream${query}`, { ...init, headers: { ...init.headers, ...bearer(token) } }),
  });
  for (const [type, list] of Object.entries(heard))
    source.addEventListener(type, ({ data }) => list.push(JSON.parse(data)));
  onTestFinished(() => source.close());
  return Object.assign(heard, { source });
}

/** Each series of a scrape, by its name and labels as they are written there. */
export function seriesIn(text: string) {
  return Object.fromEntries([...text.matchAll(/^([^#\n].*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]));
}

/** One that is killed when the current test ends. Gives its output, which grows. */
export function startDaemon(args: string[], env) {
  const { child, output, ended } = startBallast(args, { env });
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await ended;
  });
  return output;
}
