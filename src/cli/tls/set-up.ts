import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compareAddresses } from "../../model/address.js";
import { codeOf, InputError, inputAt } from "../../model/errors.js";
import { READABLE_BY_ALL, writeDurablySync } from "../../platform/durable.js";
import { readText } from "../../platform/read-text.js";
import { systemCause } from "../../platform/system-cause.js";
import { type Authority, issue, newAuthority, newKey } from "./certificates.js";
import { parseHosts } from "./hosts.js";
import { DAY_MS, dayOf, expiryOf, pemOfKey, readCertificates, readKey } from "./pem.js";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];
const MAX_NAMES = 100;

interface Wanted {
  readonly folder: string;
  readonly hosts: readonly string[];
  readonly aliases: readonly string[];
  readonly days: number;
}

export interface TlsSetUp {
  readonly authority: string;
  readonly isNewAuthority: boolean;
  readonly ca: string;
  readonly roots: readonly { readonly host: string; readonly folder: string }[];
  readonly names: readonly string[];
  readonly expiresAt: number;
}

/** Fails if the file exists, so no key is ever replaced. */
function writeSecret(path: string, text: string): void {
  writeFileSync(path, text, { flag: "wx", mode: 0o600, flush: true });
}

function readAuthority(path: string): Authority & { expiresAt: number } {
  const [[certificate], key] = [readCertificates(path), readKey(path)];
  if (!certificate.ca || !certificate.checkPrivateKey(key) || key.asymmetricKeyDetails?.namedCurve !== "prime256v1")
    throw new InputError(`${path} is not an authority that \`ballast tls\` made`);
  const expiresAt = expiryOf(certificate);
  if (expiresAt < Date.now())
    throw new InputError(`${path} expired on ${dayOf(expiresAt)}; make a new authority with another --out`);
  return { cert: certificate.toString(), key, expiresAt };
}

/** The folder is the only record: a root is whatever has a key in it. */
async function knownNames(folder: string): Promise<{ hosts: string[]; aliases: string[] }> {
  const aliasesPath = join(folder, "aliases.txt");
  const aliases = existsSync(aliasesPath) ? (await readText(aliasesPath, 1)).text : "";
  const hosts = existsSync(folder)
    ? readdirSync(folder).filter((name) => existsSync(join(folder, name, "key.pem")))
    : [];
  return {
    hosts: hosts.flatMap((name) => inputAt(join(folder, name), () => parseHosts(name))),
    aliases: inputAt(aliasesPath, () => parseHosts(aliases)),
  };
}

async function issueAll({ folder, days, ...wanted }: Wanted): Promise<TlsSetUp> {
  const [authorityPath, ca] = [join(folder, "authority.pem"), join(folder, "ca.pem")];
  const known = await knownNames(folder);
  const isNewAuthority = !existsSync(authorityPath);
  if (isNewAuthority && (existsSync(ca) || known.hosts.length > 0))
    throw new InputError(
      `${folder} holds certificates, and no authority.pem; put that back, or make a new authority with another --out`,
    );
  const hosts = [...new Set([...known.hosts, ...wanted.hosts])].sort(compareAddresses);
  if (hosts.length === 0)
    throw new InputError(`${folder} has no roots to renew; name their hosts, like: ballast tls 10.0.0.1 10.0.0.2`);
  const aliases = [...new Set([...known.aliases, ...wanted.aliases])];
  // A standby passes SQL connections on unopened, so the leader's certificate must hold for the standby's name too.
  const names = [...new Set([...hosts, ...aliases, ...LOOPBACK_NAMES])];
  if (hosts.length + aliases.length > MAX_NAMES)
    throw new InputError(`the limit is ${MAX_NAMES} hosts and aliases; name only the roots, as agents need none`);

  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (isNewAuthority) {
    const { cert, key } = await newAuthority();
    writeSecret(authorityPath, cert + pemOfKey(key));
  }
  const authority = readAuthority(authorityPath);
  const expiresAt = Math.min(authority.expiresAt, Math.floor(Date.now() / 1000) * 1000 + days * DAY_MS);
  writeDurablySync(ca, authority.cert, READABLE_BY_ALL);
  if (aliases.length > 0) writeDurablySync(join(folder, "aliases.txt"), `${aliases.join("\n")}\n`, READABLE_BY_ALL);
  const roots = hosts.map((host) => ({ host, folder: join(folder, host) }));
  for (const root of roots) {
    const keyPath = join(root.folder, "key.pem");
    mkdirSync(root.folder, { recursive: true, mode: 0o700 });
    // The key stays, because etcd reads these files for each connection, and must never find half a pair.
    if (!existsSync(keyPath)) writeSecret(keyPath, pemOfKey(newKey()));
    writeDurablySync(
      join(root.folder, "cert.pem"),
      await issue(authority, readKey(keyPath), names, expiresAt),
      READABLE_BY_ALL,
    );
    writeDurablySync(join(root.folder, "ca.pem"), authority.cert, READABLE_BY_ALL);
  }
  return { authority: authorityPath, isNewAuthority, ca, roots, names, expiresAt };
}

/** Makes the authority if there is none, and a fresh certificate for every root, old or new. */
export function setUpTls(wanted: Wanted): Promise<TlsSetUp> {
  return issueAll(wanted).catch((error) => {
    if (codeOf(error) === undefined) throw error;
    throw new InputError(`cannot write certificates in ${wanted.folder}: ${systemCause(error)}`);
  });
}
