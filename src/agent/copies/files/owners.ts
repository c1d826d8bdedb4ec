import { spawnSync } from "node:child_process";
import { OperationError } from "../../../model/errors.js";
import type { Attributes } from "../transfer/wire.js";
import { decodeAcl, encodeAcl, NAMED_USER } from "./acl.js";
import { type Extended, isAcl } from "./extended.js";
import type { LocalAttributes } from "./stat.js";

type Database = "passwd" | "group";

interface Account {
  readonly name: string;
  readonly id: number;
}

type SentExtended = NonNullable<Attributes["extended"]>[number];

const NOT_FOUND = 2;

function databaseOf(aclTag: number): Database {
  return aclTag === NAMED_USER ? "passwd" : "group";
}

/** Turns owners' numbers into names and back. It asks `getent`, which also knows accounts kept in LDAP and the like. */
export class Owners {
  private readonly accounts = new Map<string, Account | undefined>();

  /** An owner with no name keeps its number. */
  toNames({ mode, uid, gid, mtimeMicros, extended }: LocalAttributes): Attributes {
    const [user, group] = [this.nameOf("passwd", uid), this.nameOf("group", gid)];
    return {
      mode,
      user,
      group,
      mtimeMicros,
      extended: extended?.length ? extended.map((each) => this.withNames(each)) : undefined,
    };
  }

  /** An agent that is not root cannot give a file away, so there the owner is -1, which leaves it as it is. */
  toNumbers({ mode, user, group, mtimeMicros, extended = [] }: Attributes): LocalAttributes {
    const isRoot = process.geteuid?.() === 0;
    return {
      mode,
      mtimeMicros,
      uid: isRoot ? this.numberOf("passwd", user, "it belongs to") : -1,
      gid: isRoot ? this.numberOf("group", group, "it belongs to") : -1,
      extended: extended.map((each) => this.withNumbers(each)),
    };
  }

  private withNames({ name, value }: Extended): SentExtended {
    if (!isAcl(name)) return { name, value };
    const acl = [];
    for (const { id, ...entry } of decodeAcl(value))
      acl.push({ ...entry, who: id === undefined ? undefined : this.nameOf(databaseOf(entry.tag), id) });
    return { name, acl };
  }

  private withNumbers(sent: SentExtended): Extended {
    if ("value" in sent) return sent;
    const entries = [];
    for (const { who, ...entry } of sent.acl) {
      const id = who === undefined ? undefined : this.numberOf(databaseOf(entry.tag), who, "its ACL names");
      entries.push({ ...entry, id });
    }
    return { name: sent.name, value: encodeAcl(entries) };
  }

  private nameOf(database: Database, id: number): string | number {
    return this.find(database, id)?.name ?? id;
  }

  private numberOf(database: Database, owner: string | number, role: string): number {
    if (typeof owner === "number") return owner;
    const account = this.find(database, owner);
    if (account) return account.id;
    const noun = database === "passwd" ? "user" : "group";
    throw new OperationError(`${role} the ${noun} ${JSON.stringify(owner)}, which does not exist there`);
  }

  private find(database: Database, key: string | number): Account | undefined {
    const known = `${database}:${key}`;
    if (!this.accounts.has(known)) this.accounts.set(known, lookUp(database, String(key)));
    return this.accounts.get(known);
  }
}

function lookUp(database: Database, key: string): Account | undefined {
  const { status, stdout, stderr, error } = spawnSync("getent", ["--", database, key], {
    timeout: 30_000,
    encoding: "utf8",
  });
  if (status === NOT_FOUND) return undefined;
  if (status !== 0)
    throw new OperationError(`cannot look up ${key} in the ${database} database: ${error?.message ?? stderr}`);
  const [name = "", , id] = stdout.split(":");
  return { name, id: Number(id) };
}
