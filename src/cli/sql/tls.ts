import { createSecureContext, type SecureContext } from "node:tls";
import { InputError, messageOf } from "../../model/errors.js";
import { readText } from "../read-text.js";
import type { SqlFlags } from "./flags.js";

const MAX_PEM_MB = 1;

export async function readTls({ sqlTlsCert, sqlTlsKey }: SqlFlags): Promise<SecureContext | undefined> {
  if (!sqlTlsCert && !sqlTlsKey) return undefined;
  if (!sqlTlsCert || !sqlTlsKey) throw new InputError("--sql-tls-cert and --sql-tls-key go together");
  const [cert, key] = await Promise.all([readText(sqlTlsCert, MAX_PEM_MB), readText(sqlTlsKey, MAX_PEM_MB)]);
  try {
    return createSecureContext({ cert: cert.text || " ", key: key.text || " " });
  } catch (error) {
    throw new InputError(`${cert.name} and ${key.name} are not a PEM certificate and its key: ${messageOf(error)}`);
  }
}
