// @peculiar/x509 does not load without this polyfill.
import "reflect-metadata";
import { createPublicKey, generateKeyPairSync, type KeyObject, randomBytes, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { DAY_MS } from "./pem.js";

/** P-256 is the one curve that browsers, etcd and MySQL's clients all take. */
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const AUTHORITY_DAYS = 20 * 365;
/** Certificates start in the past, for machines whose clocks are behind. */
const BACKDATING_MS = DAY_MS;

export interface Authority {
  readonly cert: string;
  readonly key: KeyObject;
}

export function newKey(): KeyObject {
  return generateKeyPairSync("ec", { namedCurve: ALGORITHM.namedCurve }).privateKey;
}

interface Certified {
  readonly subject: string;
  readonly key: KeyObject;
  readonly expiresAt: number;
  readonly extensions: x509.Extension[];
}

async function sign(certified: Certified, issuer: string, issuerKey: KeyObject): Promise<string> {
  const publicOf = (key: KeyObject): x509.PublicKey =>
    new x509.PublicKey(createPublicKey(key).export({ type: "spki", format: "der" }));
  const secret = issuerKey.export({ type: "pkcs8", format: "der" });
  const certificate = await x509.X509CertificateGenerator.create({
    subject: certified.subject,
    issuer,
    notBefore: new Date(Date.now() - BACKDATING_MS),
    notAfter: new Date(certified.expiresAt),
    publicKey: publicOf(certified.key),
    signingKey: await webcrypto.subtle.importKey("pkcs8", secret, ALGORITHM, false, ["sign"]),
    signingAlgorithm: ALGORITHM,
    extensions: [
      ...certified.extensions,
      await x509.SubjectKeyIdentifierExtension.create(publicOf(certified.key)),
      await x509.AuthorityKeyIdentifierExtension.create(publicOf(issuerKey)),
    ],
  });
  return `${certificate.toString("pem")}\n`;
}

export async function newAuthority(): Promise<Authority> {
  // Clients that trust two clusters tell their authorities apart by name.
  const [subject, key] = [`CN=Ballast authority ${randomBytes(4).toString("hex")}`, newKey()];
  const extensions = [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
  ];
  const expiresAt = Date.now() + AUTHORITY_DAYS * DAY_MS;
  return { key, cert: await sign({ subject, key, expiresAt, extensions }, subject, key) };
}

/** For a server and for a client, because roots and etcd's members are both. */
export function issue(authority: Authority, key: KeyObject, names: string[], expiresAt: number): Promise<string> {
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
    new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
  ];
  const { subject: issuer } = new x509.X509Certificate(authority.cert);
  return sign({ subject: "CN=Ballast root", key, expiresAt, extensions }, issuer, authority.key);
}
