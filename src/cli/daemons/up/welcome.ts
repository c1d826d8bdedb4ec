import { relative } from "node:path";
import { splitAddress } from "../../../model/address.js";
import { formatCpu, formatSize } from "../../../model/quantities.js";
import type { StatusView } from "../../../protocol/api/views.js";
import { dataFolder } from "../../data-folder.js";
import { renderStatus } from "../../render/status.js";
import type { LocalCluster } from "./local-cluster.js";

function quoted(word: string): string {
  return /^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The cluster, and commands that work on it as they stand. */
export function renderWelcome(cluster: LocalCluster, url: string, link: string, status: StatusView): string {
  const script = process.argv[1] ?? "";
  const ballast = script.endsWith(".js") ? `node ${quoted(relative(".", script))}` : "ballast";
  const { units, servers } = status;
  const notes = units.find((unit) => unit.tenant === "notes" && unit.endpoint);
  const free = servers.find(({ address }) => !units.some((unit) => unit.tenant === "notes" && unit.server === address));
  const joining = `127.0.0.${servers.length + 1}:${splitAddress(cluster.agents[0]?.name ?? "").port}`;
  const size = `--cpu ${formatCpu(cluster.capacity.milliCpu)} --memory ${formatSize(cluster.capacity.memoryMb)}`;
  const runBatch = units.some((unit) => unit.tenant === "batch") && `${ballast} run --tenant batch --memory 128M --`;
  const ideas = [
    cluster.folder !== dataFolder() && `export BALLAST_DATA=${quoted(cluster.folder)}`,
    `${ballast} status`,
    units.length === 0 && `${ballast} apply tenants.yaml`,
    notes && `curl -d hello http://${notes.endpoint}/greeting    # store a note`,
    notes && free && `${ballast} migrate ${notes.id} ${free.address}    # the note moves with its unit`,
    runBatch && `${runBatch} sh -c 'echo $MEMORY_MB'`,
    runBatch && `${runBatch} node -e 'for (const a = [];;) a.push(Buffer.alloc(1e6, 1))'    # is killed`,
    `${ballast} events    # why`,
    `${ballast} sql -e 'SELECT unit_id, svr_ip, memory_size FROM DBA_OB_UNITS'`,
    `${ballast} agent --address ${joining} ${size}    # a new server receives units`,
  ];
  const signIn = `Open the console with this link, which works once; \`${ballast} console\` makes another:\n  ${link}`;
  const tries = ideas.filter(Boolean).join("\n  ");
  return `${renderStatus(status)}\n\nBallast is up at ${url}, with its data in ${cluster.folder}.\n${signIn}\nIn another terminal, try:\n  ${tries}\nCtrl-C stops it all; the data stays.`;
}
