import { randomInt } from "node:crypto";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { z } from "zod";
import type { HostOrder } from "../../protocol/agent/orders.js";
import { PORTS } from "../copies/stamps.js";
import type { UnitFolders } from "../copies/unit-folders.js";
import type { Ports } from "../core/vocabulary.js";
import { readJson } from "../disk/files.js";

/** Under the range that Linux gives to outgoing connections, so that none of those takes a stopped service's port. */
const FIRST_PORT = 20_000;
const LAST_PORT = 32_767;
const ATTEMPTS = 200;

const portSchema = z.int().min(FIRST_PORT).max(LAST_PORT);
const portsSchema = z.object({ main: portSchema }).catchall(portSchema);

async function isFree(host: string, port: number): Promise<boolean> {
  const server = createServer().listen(port, host);
  const free = await once(server, "listening").then(
    () => true,
    () => false,
  );
  await new Promise((closed) => server.close(closed));
  return free;
}

/** A unit keeps its ports for as long as it stays on this server, unless another program takes one. */
export class UnitPorts {
  private readonly byUnit = new Map<number, Ports>();

  constructor(
    private readonly host: string,
    private readonly folders: UnitFolders,
  ) {}

  /** `remembered` stands in for a file that is damaged or gone. */
  async load(unitId: number, remembered?: Ports): Promise<Ports | undefined> {
    const saved = portsSchema.safeParse(await readJson(this.fileOf(unitId)).catch(() => undefined)).data;
    const ports = saved ?? remembered;
    if (ports) this.byUnit.set(unitId, ports);
    if (ports && !saved) await this.save(unitId, ports);
    return ports;
  }

  /** The ports that the service has, or will have. */
  async current(order: HostOrder): Promise<Ports> {
    return this.byUnit.get(order.unitId) ?? this.forLaunch(order);
  }

  async forLaunch({ unitId, service }: HostOrder): Promise<Ports> {
    const before = this.byUnit.get(unitId) ?? {};
    const ports: Record<string, number> = {};
    for (const name of ["main", ...service.ports]) {
      const kept = Object.hasOwn(before, name) ? before[name] : undefined;
      ports[name] = kept !== undefined && (await isFree(this.host, kept)) ? kept : await this.pick();
      this.byUnit.set(unitId, { ...before, ...ports });
    }
    this.byUnit.set(unitId, ports);
    await this.save(unitId, ports);
    return ports;
  }

  /** For when the unit's folder is new or gone. */
  release(unitId: number): void {
    this.byUnit.delete(unitId);
  }

  /** The saved orders hold them too, so a full disk need not keep a service from starting. */
  private async save(unitId: number, ports: Ports): Promise<void> {
    const [file, text] = [this.fileOf(unitId), JSON.stringify(ports)];
    if ((await readFile(file, "utf8").catch(() => undefined)) !== text) await writeFile(file, text).catch(() => {});
  }

  private fileOf(unitId: number): string {
    return join(this.folders.folderOf(unitId), PORTS);
  }

  private async pick(): Promise<number> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt += 1) {
      const port = randomInt(FIRST_PORT, LAST_PORT + 1);
      const free = await isFree(this.host, port);
      if (free && ![...this.byUnit.values()].some((ports) => Object.values(ports).includes(port))) return port;
    }
    throw new Error(`no port from ${FIRST_PORT} to ${LAST_PORT} is free on ${this.host}`);
  }
}
