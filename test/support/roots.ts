import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "../../src/client/client.js";
import { ballast, startBallast } from "./cli.js";
import { freePort } from "./cluster.js";

/** Real root services on one etcd, and real agents, each a process of its own. The caller must `stop` them. */
export class TestRoots {
  readonly folder = mkdtempSync(join(tmpdir(), "ballast-roots-"));
  readonly token = randomUUID();
  readonly urls: string[] = [];
  readonly roots: ReturnType<typeof startBallast>[] = [];
  readonly agents = new Map<string, ReturnType<typeof startBallast>>();
  readonly access = () => ({ urls: this.urls, token: this.token, ca: this.ca });
  readonly client = createClient(this.access);
  private readonly ca: string | undefined;

  /** `tls` is a folder that serves every root. */
  constructor(
    private readonly flags: string[],
    private readonly tls?: string,
  ) {
    chmodSync(this.folder, 0o711);
    this.ca = tls && readFileSync(join(tls, "ca.pem"), "utf8");
  }

  /** For a client that is told of these roots only. */
  envFor(...roots: number[]) {
    const urls = roots.map((root) => this.urls[root]).join(",");
    return { BALLAST_URL: urls, BALLAST_TOKEN: this.token, ...(this.tls && { BALLAST_CA: join(this.tls, "ca.pem") }) };
  }

  rootFolder(root: number) {
    return join(this.folder, `root-${root}`);
  }

  sqlAddress(root: number) {
    return readFileSync(join(this.rootFolder(root), "sql.address"), "utf8").trim();
  }

  /** Resolves once each listens, and the leader lists as many as are running. One that ran before keeps its port. */
  async start(...roots: number[]) {
    for (const root of roots) {
      this.urls[root] ??= `${this.tls ? "https" : "http"}://127.0.0.1:${await freePort()}`;
      const place = ["--data", this.rootFolder(root), "--port", new URL(this.urls[root]).port, "--sql-port", "0"];
      const args = ["root", ...place, ...this.flags, ...(this.tls ? ["--tls", this.tls] : [])];
      this.roots[root] = startBallast(args, { env: { BALLAST_TOKEN: this.token } });
    }
    await Promise.all(roots.map((root) => untilSaid(this.roots[root], "the root service is at")));
    const listed = async () => (await this.client.roots()).roots.map(({ url }) => url);
    for (let urls = await listed(); !roots.every((root) => urls.includes(this.urls[root])); urls = await listed())
      await sleep(50);
  }

  async leader() {
    return this.urls.indexOf((await this.client.roots()).roots[0].url);
  }

  async standbys() {
    return (await this.client.roots()).roots.slice(1).map(({ url }) => this.urls.indexOf(url));
  }

  async kill(root: number, signal: NodeJS.Signals = "SIGKILL") {
    this.roots[root].child.kill(signal);
    return this.roots[root].ended;
  }

  agentFolder(address: string) {
    return join(this.folder, `agent-${address.replace(":", "-")}`);
  }

  /** It is told of one root only. */
  async startAgent(address: string, root: number) {
    const size = ["--cpu", "4", "--memory", "2G"];
    const agent = startBallast([...this.agentArgs(address), ...size], { env: this.envFor(root) });
    this.agents.set(address, agent);
    await untilSaid(agent, "connected to the root service");
  }

  async stop() {
    const processes = [...this.roots.filter(Boolean), ...this.agents.values()];
    for (const { child } of processes) child.kill("SIGKILL");
    await Promise.all(processes.map(({ ended }) => ended));
    const started = [...this.agents.keys()].filter((address) =>
      existsSync(join(this.agentFolder(address), "agent.json")),
    );
    const results = await Promise.all(started.map((address) => ballast([...this.agentArgs(address), "--stop-all"])));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
    for (const { code, stderr } of results) if (code !== 0) throw new Error(`workloads were left running: ${stderr}`);
  }

  private agentArgs(address: string) {
    return ["agent", "--address", address, "--data", this.agentFolder(address)];
  }
}

async function untilSaid({ child, output }: ReturnType<typeof startBallast>, text: string) {
  while (!output.stderr.includes(text)) {
    if (child.exitCode !== null) throw new Error(`it did not start: ${output.stderr}`);
    await sleep(25);
  }
}
