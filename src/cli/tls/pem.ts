import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { InputError } from "../../model/errors.js";
import { readRegularFile } from "../../platform/read-text.js";

export const DAY_MS = 86_400_000;

export type Certificates = [X509Certificate, ...X509Certificate[]];

/** The PEM blocks whose label ends in `kind`, whatever stands between them and however their lines were saved. */
function readBlocks(path: string, kind: "CERTIFICATE" | "PRIVATE KEY"): [string, ...string[]] {
  const text = readRegularFile(path, 1);
  const tidy = text.split(/[\r\n]/).map((line) => line.trim());
  const [first, ...rest] = tidy
    .filter(Boolean)
    .join("\n")
    .split(/(?=-----BEGIN )/)
    .filter((block) => block.startsWith("-----BEGIN ") && block.split("\n", 1)[0]?.endsWith(`${kind}-----`));
  if (first) return [first, ...rest];
  throw new InputError(`${path} holds no ${kind.toLowerCase()} in PEM form, which begins -----BEGIN ${kind}-----`);
}

export function readCertificates(path: string): Certificates {
  const [first, ...rest] = readBlocks(path, "CERTIFICATE");
  try {
    return [new X509Certificate(first), ...rest.map((block) => new X509Certificate(block))];
  } catch {
    throw new InputError(`${path}: a certificate in it is damaged or cut short; copy the file again`);
  }
}

export function readKey(path: string): KeyObject {
  const [block] = readBlocks(path, "PRIVATE KEY");
  if (/ENCRYPTED( PRIVATE|\n)/.test(block))
    throw new InputError(`${path}: the key has a passphrase; remove that with \`openssl pkey\``);
  try {
    return createPrivateKey(block);
  } catch {
    throw new InputError(`${path}: the key is damaged or cut short; copy the file again`);
  }
}

export function pemOfKey(key: KeyObject): string {
  return key.export({ type: "pkcs8", format: "pem" }).toString();
}

export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

export function dayOf(timeMs: number): string {
  return new Date(timeMs).toISOString().slice(0, 10);
}
