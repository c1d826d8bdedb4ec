// Extended attributes, among which Linux keeps ACLs and file capabilities.
import { codeOf, OperationError } from "../../../model/errors.js";
import { MAX_EXTENDED_BYTES } from "../transfer/limits.js";
import { showPath } from "./beneath.js";
import { causeOf } from "./failures.js";
import { getxattr, listxattr, removexattr, type Subject, setxattr } from "./system-calls.js";

/** Linux's limit on one value, and on a file's list of names. */
const MAX_ANSWER_BYTES = 64 * 1024;
/** A machine's security policy writes these for itself, and they mean nothing on another. */
const MACHINE_BOUND = ["security.selinux", "security.SMACK64", "security.ima", "security.evm"];

export interface Extended {
  readonly name: string;
  /** In base64. */
  readonly value: string;
}

export function isAcl(name: string): boolean {
  return name === "system.posix_acl_access" || name === "system.posix_acl_default";
}

function unless(code: string, call: () => number): number | undefined {
  try {
    return call();
  } catch (error) {
    if (codeOf(error) === code) return undefined;
    throw error;
  }
}

/** In the order of their names. */
export function readExtended(subject: Subject): Extended[] {
  if (!unless("ENOTSUP", () => listxattr(subject, null))) return [];
  const answer = Buffer.allocUnsafe(MAX_ANSWER_BYTES);
  const names = answer.toString("latin1", 0, listxattr(subject, answer)).split("\0");
  const found: Extended[] = [];
  let totalBytes = 0;
  for (const name of names.filter((each) => each !== "" && !MACHINE_BOUND.includes(each)).sort()) {
    const length = unless("ENODATA", () => getxattr(subject, name, answer));
    if (length === undefined) continue;
    totalBytes += name.length + length;
    if (totalBytes > MAX_EXTENDED_BYTES)
      throw new Error(`its extended attributes take more than ${MAX_EXTENDED_BYTES / 1024}K`);
    found.push({ name, value: answer.toString("base64", 0, length) });
  }
  return found;
}

/**
 * Leaves exactly these, so that an ACL which a new file inherited goes again. It may change the mode, and gives true
 * if it changed anything. `unlock` is to make the subject writable.
 */
export function writeExtended(subject: Subject, wanted: readonly Extended[], unlock: () => void = () => {}): boolean {
  const present = new Map(readExtended(subject).map(({ name, value }) => [name, value]));
  const wantedNames = new Set(wanted.map(({ name }) => name));
  const surplus = [...present.keys()].filter((name) => !wantedNames.has(name));
  const lacking = wanted.filter(({ name, value }) => present.get(name) !== value && !MACHINE_BOUND.includes(name));
  if (surplus.length + lacking.length === 0) return false;
  unlock();
  for (const name of surplus) removexattr(subject, name);
  // An ACL goes last, since it may take the leave to write away again.
  for (const { name, value } of lacking.toSorted((a, b) => Number(isAcl(a.name)) - Number(isAcl(b.name)))) {
    try {
      setxattr(subject, name, Buffer.from(value, "base64"));
    } catch (error) {
      const message = `its ${isAcl(name) ? "ACL" : `extended attribute ${showPath(name)}`}: ${causeOf(error)}`;
      throw Object.assign(new OperationError(message), { code: codeOf(error) });
    }
  }
  return true;
}
