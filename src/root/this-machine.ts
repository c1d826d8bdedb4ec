import { hostname, networkInterfaces } from "node:os";
import { isLoopback } from "../model/address.js";

/** By its spelling alone: a name other than this machine's own is not looked up. An IPv6 address may be in brackets. */
export function isThisMachine(host: string): boolean {
  const addresses = Object.values(networkInterfaces()).flatMap((found = []) => found.map(({ address }) => address));
  return isLoopback(host) || [hostname().toLowerCase(), ...addresses].includes(host.replace(/^\[|\]$/g, ""));
}
