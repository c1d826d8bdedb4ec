import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { TlsFiles } from "../../model/tls.js";
import type { TlsFlags } from "./flags.js";

/** What a root service that listens on `host` serves with. */
export function rootTls({ tls }: TlsFlags, _host: string, _dataFolder: string): TlsFiles | undefined {
  if (tls === undefined) return undefined;
  const read = (name: string): string => readFileSync(join(tls, name), "utf8");
  return { ca: read("ca.pem"), cert: read("cert.pem"), key: read("key.pem") };
}

/** The authority that a client or an agent trusts, in place of the system's. */
export function trustedCa(_dataFolder: string): string | undefined {
  return process.env.BALLAST_CA ? readFileSync(process.env.BALLAST_CA, "utf8") : undefined;
}
