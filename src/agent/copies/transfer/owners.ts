import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { codeOf, messageOf, OperationError } from "../../../model/errors.js";
import { decodeAcl, encodeAcl, NAMED_USER } from "./acl.js";
import type { LocalAttributes } from "./entries.js";
import { type Extended, isAcl } from "./extended.js";
import type { Attributes } from "./wire.js";

type Database = "passwd" | "group";

interface Account {
  readonly name: string;
  readonly id: number;
}

type SentExtended = NonNullable<Attributes["extended"]>[number];

const NOT_FOUND = "2";

function databaseOf(aclTag: number): Database {
  return aclTag === NAMED_USER ? "passwd" : "group";
}

/** Turns owners' numbers into names and back. It asks `getent`, which also knows accounts kept in LDAP and the like. */
export class Owners {
  private readonly accounts = new Map<string, Promise<Account | undefined>>();

  /** An owner with no name keeps its number. */
  async toNames({ uid, gid, extended, ...rest }: LocalAttributes): Promise<Attributes> {
    const [user, group] = await Promise.all([this.nameOf("passwd", uid), this.nameOf("group", gid)]);
    if (!extended?.length) return { ...rest, user, group };
    return { ...rest, user, group, extended: await Promise.all(extended.map((each) => this.withNames(each))) };
  }

  /** An agent that is not root cannot give a file away, so there the owner is -1, which leaves it as it is. */
  async toNumbers({ user, group, extended = [], ...rest }: Attributes): Promise<LocalAttributes> {
    const isRoot = process.geteuid?.() === 0;
    return {
      ...rest,
      uid: isRoot ? await this.numberOf("passwd", user, "it belongs to") : -1,
      gid: isRoot ? await this.numberOf("group", group, "it belongs to") : -1,
      extended: await Promise.all(extended.map((each) => this.withNumbers(each))),
    };
  }

  private async withNames({ name, value }: Extended): Promise<SentExtended> {
    if (!isAcl(name)) return { name, value };
    const acl = [];
    for (const { id, ...entry } of decodeAcl(value))
      acl.push({ ...entry, who: id === undefined ? undefined : await this.nameOf(databaseOf(entry.tag), id) });
    return { name, acl };
  }

  private async withNumbers(sent: SentExtended): Promise<Extended> {
    if ("value" in sent) return sent;
    const entries = [];
    for (const { who, ...entry } of sent.acl) {
      const id = who === undefined ? undefined : await this.numberOf(databaseOf(entry.tag), who, "its ACL names");
      entries.push({ ...entry, id });
    }
    return { name: sent.name, value: encodeAcl(entries) };
  }

  private async nameOf(database: Database, id: number): Promise<string | number> {
    return (await this.find(database, id))?.name ?? id;
  }

  private async numberOf(database: Database, owner: string | number, role: string): Promise<number> {
    if (typeof owner === "number") return owner;
    const account = await this.find(database, owner);
    if (account) return account.id;
    const noun = database === "passwd" ? "user" : "group";
    throw new OperationError(`${role} the ${noun} ${JSON.stringify(owner)}, which does not exist there`);
  }

  private find(database: Database, key: string | number): Promise<Account | undefined> {
    const account = this.accounts.get(`${database}:${key}`) ?? lookUp(database, String(key));
    this.accounts.set(`${database}:${key}`, account);
    return account;
  }
}

async function lookUp(database: Database, key: string): Promise<Account | undefined> {
  try {
    const { stdout } = await promisify(execFile)("getent", ["--", database, key], { timeout: 30_000 });
    const [name = "", , id] = stdout.split(":");
    return { name, id: Number(id) };
  } catch (error) {
    if (codeOf(error) === NOT_FOUND) return undefined;
    throw new OperationError(`cannot look up ${key} in the ${database} database: ${messageOf(error)}`);
  }
}
