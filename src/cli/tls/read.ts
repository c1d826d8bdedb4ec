import type { X509Certificate } from "node:crypto";
import { existsSync, rmSync, statSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { isLoopback } from "../../model/address.js";
import { InputError, inputAt, messageOf } from "../../model/errors.js";
import { READABLE_BY_ALL, writeDurablySync } from "../../platform/durable.js";
import type { TlsFiles } from "../../platform/tls.js";
import { printWarning } from "../output.js";
import type { TlsFlags } from "./flags.js";
import { DAY_MS, dayOf, expiryOf, pemOfKey, readCertificates, readKey } from "./pem.js";

const NEAR_EXPIRY_MS = 30 * DAY_MS;
const RENEW = "run `ballast tls` where the authority is, copy this root's folder here again, and restart it";
/** In the data folder: what a client on the root's own machine trusts. */
const LOCAL_CA = "root-ca.pem";

interface TlsFolder {
  readonly files: TlsFiles;
  readonly certificate: X509Certificate;
  readonly expiresAt: number;
}

/** Reads and checks a root's folder. ca.pem may be missing, for a certificate that the system already trusts. */
export function readTlsFolder(folder: string): TlsFolder {
  const [caPath, certPath, keyPath] = [join(folder, "ca.pem"), join(folder, "cert.pem"), join(folder, "key.pem")];
  if (existsSync(folder) && !statSync(folder).isDirectory())
    throw new InputError(`${folder} is a file; name the folder that holds cert.pem, key.pem and ca.pem`);
  if (!existsSync(certPath) && existsSync(join(folder, "authority.pem")))
    throw new InputError(`${folder} is the authority's folder; name the folder in it that is this root's`);
  const chain = readCertificates(certPath);
  const [certificate] = chain;
  const key = readKey(keyPath);
  if (chain.findIndex((link) => link.checkPrivateKey(key)) > 0)
    throw new InputError(`${certPath} is out of order; put this root's certificate first, and then its issuers'`);
  if (!certificate.checkPrivateKey(key))
    throw new InputError(`${keyPath} is not the key of ${certPath}; copy both from the same root's folder`);
  const expiresAt = Math.min(...chain.map(expiryOf));
  if (expiresAt < Date.now()) throw new InputError(`${certPath} expired on ${dayOf(expiresAt)}; ${RENEW}`);
  if (Date.parse(certificate.validFrom) > Date.now())
    throw new InputError(`${certPath} is not valid until ${certificate.validFrom}; check this machine's clock`);
  const authorities = existsSync(caPath) ? readCertificates(caPath) : undefined;
  if (authorities && !authorities.some(({ publicKey }) => chain.some((link) => link.verify(publicKey))))
    throw new InputError(`${certPath} was not signed by ${caPath}; copy both from the same root's folder`);
  const files = { ca: authorities?.join(""), cert: chain.join(""), key: pemOfKey(key) };
  try {
    createSecureContext(files);
  } catch (error) {
    throw new InputError(`${certPath} cannot be used: ${messageOf(error)}`);
  }
  return { files, certificate, expiresAt };
}

/** What a root service that listens on `host` serves with. The caller holds the lock on `dataFolder`. */
export function rootTls(
  { tls, insecure, advertise }: TlsFlags & { readonly advertise?: string },
  host: string,
  dataFolder: string,
  warn: (text: string) => void,
): TlsFiles | undefined {
  if (tls === undefined) {
    if (isLoopback(host)) return undefined;
    if (!insecure)
      throw new InputError(
        `--host ${host} is beyond loopback, where tokens could be read on the network; add --tls with a folder from \`ballast tls\`, or --insecure`,
      );
    warn("--insecure: tokens and the secrets of moves are not encrypted, so keep to a network that you trust");
    return undefined;
  }
  const { files, certificate, expiresAt } = inputAt("--tls", () => readTlsFolder(tls));
  const keyPath = join(tls, "key.pem");
  if (statSync(keyPath).mode & 0o004) warn(`${keyPath} is readable by all users; run chmod o-r on it`);
  const name = advertise ?? { "0.0.0.0": "127.0.0.1", "::": "::1" }[host] ?? host;
  if (!(isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name)))
    warn(`the certificate does not name ${name}, so clients must use one of: ${certificate.subjectAltName ?? "none"}`);
  const warnOfExpiry = (): void => {
    if (expiresAt - Date.now() < NEAR_EXPIRY_MS) warn(`the certificate's last day is ${dayOf(expiresAt)}; ${RENEW}`);
  };
  warnOfExpiry();
  setInterval(warnOfExpiry, DAY_MS).unref();
  if (files.ca) writeDurablySync(join(dataFolder, LOCAL_CA), files.ca, READABLE_BY_ALL);
  else rmSync(join(dataFolder, LOCAL_CA), { force: true });
  return files;
}

/** The authority that a client or an agent trusts, in place of the system's. */
export function trustedCa(dataFolder: string): string | undefined {
  const [given, local] = [process.env.BALLAST_CA, join(dataFolder, LOCAL_CA)];
  if (given?.includes("-----BEGIN")) throw new InputError("BALLAST_CA is the path of ca.pem, and not its text");
  if (given) return inputAt("BALLAST_CA", () => readCertificates(given)).join("");
  return existsSync(local) ? readCertificates(local).join("") : undefined;
}

let hasWarned = false;

export function warnOfPlainHttp(urls: readonly string[]): void {
  const exposed = urls.find((url) => url.startsWith("http:") && !isLoopback(new URL(url).hostname));
  if (!exposed || hasWarned) return;
  hasWarned = true;
  printWarning(`the token goes to ${exposed} unencrypted; start the root service with --tls, and use https://`);
}
