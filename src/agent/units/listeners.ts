// Where some processes take TCP connections, from /proc.
import { readdir, readFile, readlink } from "node:fs/promises";
import { SocketAddress } from "node:net";
import { endianness } from "node:os";

export interface Listener {
  readonly host: string;
  readonly port: number;
}

/** The local address, the state LISTEN and the inode, in a row of /proc/net/tcp. */
const LISTENING_ROW = /^ *\d+: ([\dA-F]+):([\dA-F]{4}) \S+ 0A(?: +\S+){5} +(\d+)/gm;

/** The kernel prints an address as 32-bit words in the machine's own byte order. */
function hostOf(hex: string): string {
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  if (bytes.length === 4) return bytes.join(".");
  const groups = bytes.toString("hex").match(/.{4}/g) ?? [];
  return new SocketAddress({ address: groups.join(":"), family: "ipv6" }).address.replace(/^::ffff:(?=\d+\.)/, "");
}

/** A process that ends meanwhile has none. */
async function socketsOf(pid: number): Promise<string[]> {
  const folder = `/proc/${pid}/fd`;
  const descriptors = await readdir(folder).catch(() => []);
  const targets = await Promise.all(descriptors.map((name) => readlink(`${folder}/${name}`).catch(() => "")));
  return targets.flatMap((target) => /^socket:\[(\d+)\]$/.exec(target)?.[1] ?? []);
}

export async function listenersOf(pids: readonly number[]): Promise<Listener[]> {
  const inodes = new Set<string>();
  for (const pid of pids) for (const inode of await socketsOf(pid)) inodes.add(inode);
  if (inodes.size === 0) return [];
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "utf8").catch(() => "")),
  );
  return [...tables.join("\n").matchAll(LISTENING_ROW)]
    .filter(([, , , inode = ""]) => inodes.has(inode))
    .map(([, address = "", port = ""]) => ({ host: hostOf(address), port: Number.parseInt(port, 16) }))
    .sort((a, b) => a.port - b.port || a.host.localeCompare(b.host));
}
