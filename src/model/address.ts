import { InputError } from "./errors.js";

const ADDRESS = /^(?:\[([0-9a-f:.]+)\]|([a-z0-9_.*-]+)):(\d{1,5})$/;

export interface HostAndPort {
  readonly host: string;
  readonly port: number;
}

export function splitAddress(address: string): HostAndPort {
  const match = ADDRESS.exec(address.trim().toLowerCase());
  const port = Number(match?.[3]);
  if (!match || port < 1 || port > 65535 || address.length > 260) {
    throw new InputError(`"${address}" is not an address; write it as ip:port, like 127.0.0.1:2882`);
  }
  return { host: match[1] ?? match[2] ?? "", port };
}

export function joinAddress(host: string, port: number): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Checks an address and gives the one spelling under which a server is known. */
export function parseAddress(address: string): string {
  const { host, port } = splitAddress(address);
  return joinAddress(host, port);
}

/** A string that sorts addresses by their numbers, 127.0.0.2 before 127.0.0.10, in every locale. */
export function addressSortKey(address: string): string {
  return address.replace(/\d+/g, (digits) => digits.padStart(6, "0"));
}

export function compareAddresses(a: string, b: string): number {
  const [keyA, keyB] = [addressSortKey(a), addressSortKey(b)];
  return keyA < keyB ? -1 : keyA > keyB ? 1 : 0;
}

/** Whether only this machine can reach `host`. An IPv6 address may be in brackets, as in a URL. */
export function isLoopback(host: string): boolean {
  const url = `http://${host.includes(":") && !host.startsWith("[") ? `[${host}]` : host}`;
  // A URL gives every spelling of an address one form.
  const loopback = /^(localhost|127(\.\d+){3}|\[::1\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/;
  return URL.canParse(url) && loopback.test(new URL(url).hostname);
}
