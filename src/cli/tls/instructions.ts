import { isIP } from "node:net";
import { isLoopback, joinAddress } from "../../model/address.js";
import { counted } from "../../model/text.js";
import { DEFAULT_PORT } from "../live/flags.js";
import { DEFAULT_SQL_PORT } from "../sql/flags.js";
import { dayOf } from "./pem.js";
import type { TlsSetUp } from "./set-up.js";

const INSTALLED = "/etc/ballast/tls";
const ETCD_PORTS = { client: 2379, peer: 2380 };

const urlOf = (host: string, port: number): string => `https://${joinAddress(host, port)}`;

function etcdCommand(host: string, hosts: readonly string[]): string {
  // etcd listens only on an address, never on a name.
  const listening = isIP(host) ? host : "0.0.0.0";
  const nameOf = (member: string): string => member.replaceAll(":", "-");
  const members = hosts.map((member) => `${nameOf(member)}=${urlOf(member, ETCD_PORTS.peer)}`);
  return [
    `etcd --name=${nameOf(host)} --data-dir /var/lib/etcd/ballast`,
    `--listen-client-urls ${urlOf(listening, ETCD_PORTS.client)} --advertise-client-urls ${urlOf(host, ETCD_PORTS.client)}`,
    `--listen-peer-urls ${urlOf(listening, ETCD_PORTS.peer)} --initial-advertise-peer-urls ${urlOf(host, ETCD_PORTS.peer)}`,
    `--initial-cluster=${members.join(",")}`,
    ...["--", "--peer-"].flatMap((flag) => [
      `${flag}cert-file ${INSTALLED}/cert.pem ${flag}key-file ${INSTALLED}/key.pem`,
      `${flag}client-cert-auth ${flag}trusted-ca-file ${INSTALLED}/ca.pem`,
    ]),
  ].join(" \\\n    ");
}

function rootSteps({ host, folder }: TlsSetUp["roots"][number], hosts: readonly string[]): string {
  // On its own machine, a name often stands for a loopback address.
  const listening = isIP(host) || isLoopback(host) ? host : `0.0.0.0 --advertise ${host}`;
  const root = `ballast root --host ${listening} --tls ${INSTALLED}`;
  const etcdUrls = hosts.map((member) => urlOf(member, ETCD_PORTS.client));
  const commands = hosts.length > 1 ? [etcdCommand(host, hosts), `${root} --etcd ${etcdUrls.join(",")}`] : [root];
  return [`On ${host}, copy ${folder} to ${INSTALLED}, and run:`, ...commands].join("\n  ");
}

export function renderInstructions({ authority, isNewAuthority, ca, roots, names, expiresAt }: TlsSetUp): string {
  const hosts = roots.map(({ host }) => host);
  const summary = [
    `${isNewAuthority ? "Made a new authority" : "Kept the authority"}, ${authority}. Keep it secret: it renews and adds roots.`,
    `Wrote ${counted(roots.length, "certificate")} for ${names.join(", ")}, valid until ${dayOf(expiresAt)}.`,
    ...(isNewAuthority ? [] : ["Copy every root's folder again, and restart the roots one at a time."]),
    ...(isNewAuthority || hosts.length === 1
      ? []
      : ["The etcd commands start a new etcd. One that is running takes a new member with `etcdctl member add`."]),
  ];
  const clients = [
    `On agents, gateways and clients, copy only ${ca} to ${INSTALLED}/ca.pem, and use:`,
    `export BALLAST_CA=${INSTALLED}/ca.pem BALLAST_URL=${hosts.map((host) => urlOf(host, DEFAULT_PORT)).join(",")}`,
    `mariadb -h ${hosts[0]} -P ${DEFAULT_SQL_PORT} -u root -p --ssl-ca ${INSTALLED}/ca.pem --ssl-verify-server-cert`,
  ];
  return [summary.join("\n"), ...roots.map((root) => rootSteps(root, hosts)), clients.join("\n  ")].join("\n\n");
}
