import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient } from "../../../client/client.js";
import { messageOf, OperationError } from "../../../model/errors.js";
import type { StatusView } from "../../../protocol/api/views.js";
import { localAccess } from "../../connect.js";
import { dataFolder } from "../../data-folder.js";
import { signInLink } from "../../live/sign-in-link.js";
import { print, printProgress, printWarning } from "../../output.js";
import { lockFolder, onStopSignal } from "../daemon.js";
import { createExample } from "./example.js";
import { LocalCluster, type Settings } from "./local-cluster.js";
import type { Member } from "./member.js";
import { renderWelcome } from "./welcome.js";

const LOOK_EVERY_MS = 100;
const RESTART_GAP_MS = 1000;
/** A root service that is recovering holds its agents back, and only its alerts say so. */
const EXPLAIN_AFTER_MS = 2000;
const JOIN_PATIENCE_MS = 120_000;
/** The welcome is worth more with endpoints in it, but not worth waiting long for. */
const SERVICES_PATIENCE_MS = 20_000;
/** npm passes on a Ctrl-C that the terminal has already delivered, and that is not a second one. */
const ECHO_MS = 500;

interface Session {
  readonly cluster: LocalCluster;
  readonly client: Client;
  readonly stopping: AbortSignal;
}

/** Gives the first status that passes, or the last one when time is up. A member that ends meanwhile is an error. */
async function awaitStatus(
  { client, stopping }: Session,
  watched: readonly Member[],
  passes: (status: StatusView) => boolean,
  patienceMs: number,
): Promise<StatusView> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    const status = await client.status({}, stopping).catch((error: Error) => error);
    const dead = watched.find((member) => !member.isAlive);
    if (dead)
      throw new OperationError(
        `${dead.args[0] === "root" ? "the root service" : `agent ${dead.name}`} did not start: ${dead.lastWords.replace(/, or add --force.*/, "")}`,
      );
    if (!(status instanceof Error) && (passes(status) || Date.now() > deadline)) return status;
    if (Date.now() > deadline + JOIN_PATIENCE_MS) throw status;
    await sleep(LOOK_EVERY_MS, undefined, { signal: stopping });
  }
}

async function bringUp(session: Session, example: boolean): Promise<void> {
  const { cluster, client } = session;
  await cluster.stopServers(cluster.retired);
  for (const { name } of cluster.retired)
    printWarning(`${name} is not started any more, and will soon show as inactive; any units on it are down`);
  await cluster.start(cluster.members.filter((member) => !member.isAlive));
  const began = Date.now();
  const joined = ({ servers }: StatusView): boolean =>
    cluster.agents.every(({ name }) =>
      servers.some(({ address, heardAt = 0 }) => address === name && heardAt >= began),
    );
  await awaitStatus(session, cluster.members, joined, EXPLAIN_AFTER_MS);
  const explained = (status: StatusView): boolean => joined(status) || status.alerts.length > 0;
  const early = await awaitStatus(session, cluster.members, explained, JOIN_PATIENCE_MS);
  if (!joined(early)) early.alerts.forEach(printWarning);
  const { tenants } = await awaitStatus(session, cluster.members, joined, JOIN_PATIENCE_MS);
  await cluster.rememberFlags();
  if (example && tenants.length === 0) {
    await createExample(client, cluster.agents.length, cluster.capacity).catch((error) =>
      printWarning(`the example was not created: ${messageOf(error)}`),
    );
  }
  const settled = ({ units }: StatusView): boolean =>
    !units.some(({ state }) => state === "creating" || state === "starting");
  const status = await awaitStatus(session, [], settled, SERVICES_PATIENCE_MS);
  const access = localAccess(cluster.folder);
  print(renderWelcome(cluster, access.urls.join(), (await signInLink(access, false)).url, status));
}

async function keepUp({ cluster, stopping }: Session): Promise<void> {
  for (;;) {
    await sleep(2 * LOOK_EVERY_MS, undefined, { signal: stopping });
    const dead = cluster.members.filter((member) => !member.isAlive && Date.now() - member.startedAt > RESTART_GAP_MS);
    for (const member of dead) printWarning(`${member.name}: ${member.lastWords}; starting it again`);
    if (dead.length > 0) await cluster.start(dead);
  }
}

export async function up({
  data,
  example = false,
  ...given
}: Partial<Settings> & { data?: string; example?: boolean }): Promise<void> {
  const folder = dataFolder(data);
  const [stopping, patience] = [new AbortController(), new AbortController()];
  let askedAt: number | undefined;
  onStopSignal(() => {
    askedAt ??= Date.now();
    (Date.now() - askedAt > ECHO_MS ? patience : stopping).abort();
  });
  // Losing the terminal must not keep it from stopping what it started.
  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners("error").on("error", () => undefined);
  lockFolder(folder, "up");
  const cluster = await LocalCluster.open(folder, given);
  const session = { cluster, client: createClient(() => localAccess(folder)), stopping: stopping.signal };
  try {
    await bringUp(session, example);
    await keepUp(session);
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
    await cluster.rememberFlags();
    printProgress("Stopping the cluster. Ctrl-C again kills what is slow to stop.");
  } finally {
    await Promise.all([cluster.root.stop(), cluster.stopServers(cluster.agents, patience.signal)]);
  }
}
