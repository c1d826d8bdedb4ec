import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../../model/errors.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import { systemCause } from "../read-text.js";

export const DAY_MS = 86_400_000;

export type Certificates = [X509Certificate, ...X509Certificate[]];

/** The PEM blocks whose label ends in `kind`, whatever stands between them and however their lines were saved. */
function readBlocks(path: string, kind: "CERTIFICATE" | "PRIVATE KEY"): [string, ...string[]] {
  let text: string;
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > BYTES_PER_MB) throw new Error("larger than the limit of 1M");
    text = legacyHookDecode(readFileSync(path), "utf-8");
  } catch (error) {
    throw new InputError(`${path}: ${systemCause(error)}`);
  }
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

/** A reader sees the old text or the new, never a part. */
export function replacePublicFile(path: string, text: string): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode: 0o644, flush: true });
  renameSync(draft, path);
}
