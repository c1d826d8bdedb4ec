import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";

/** Agents are numbered from 1. */
export type Party = "root" | "gateway" | number;
export const AGENTS = [1, 2, 3];

export interface Network {
  hostOf(party: Party): string;
  /** What goes in front of a command to run it on the party's machine. */
  enter(party: Party): string[];
  /** Drops all packets between an agent's machine and the others', until the function that it gives is called. */
  cut?(agent: number, from: readonly Party[]): () => void;
}

function lastByteOf(party: Party): number {
  return party === "root" ? 100 : party === "gateway" ? 200 : party;
}

/** Loopback addresses that no other run uses, so that the ports can be the usual ones. */
export function loopback(): Network {
  const prefix = `127.${randomInt(1, 255)}.${randomInt(256)}`;
  return { hostOf: (party) => `${prefix}.${lastByteOf(party)}`, enter: () => [] };
}

function run([program = "", ...args]: string[], input = ""): void {
  execFileSync(program, args, { input });
}

/**
 * Gives the root service and each agent a network namespace, joined by a bridge. Call it only in the sandbox, whose
 * own namespace holds the bridge, the gateway and the clients, and whose end removes it all.
 */
export async function bridged(): Promise<Required<Network>> {
  const hostOf = (party: Party): string => `10.77.0.${lastByteOf(party)}`;
  const holders = new Map<Party, number | undefined>();
  const enter = (party: Party): string[] =>
    holders.has(party) ? ["nsenter", `--net=/proc/${holders.get(party)}/ns/net`] : [];
  const ip = (party: Party, ...commands: string[]): void =>
    run([...enter(party), "ip", "-batch", "-"], `${commands.join("\n")}\n`);
  const bringUp = (party: Party, link: string): void =>
    ip(party, `address add ${hostOf(party)}/24 dev ${link}`, `link set ${link} up`, "link set lo up");

  ip("gateway", "link add name hub type bridge");
  bringUp("gateway", "hub");
  for (const party of ["root", ...AGENTS] as const) {
    const holder = spawn("unshare", ["--net", "sh", "-c", "echo; exec sleep infinity"]);
    await once(holder.stdout, "data");
    holders.set(party, holder.pid);
    ip(
      "gateway",
      `link add name to-${party} type veth peer name eth0 netns ${holder.pid}`,
      `link set to-${party} master hub up`,
    );
    bringUp(party, "eth0");
  }

  let cuts = 0;
  function cut(agent: number, from: readonly Party[]): () => void {
    const table = `table ip cut${++cuts}`;
    const nft = (party: Party, script: string): void => run([...enter(party), "nft", script]);
    // Packets are dropped where they arrive, so that their sender gets no error, as on a real network.
    const deafen = (party: Party, senders: readonly Party[]): void =>
      nft(
        party,
        `${table} { chain in { type filter hook input priority 0; ip saddr { ${senders.map(hostOf)} } drop; }; }`,
      );
    deafen(agent, from);
    for (const party of from) deafen(party, [agent]);
    return () => {
      for (const party of [agent, ...from]) nft(party, `delete ${table}`);
    };
  }
  return { hostOf, enter, cut };
}

export function allBut(agent: number): Party[] {
  return ["root", "gateway", ...AGENTS.filter((other) => other !== agent)];
}
