import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { codeOf, messageOf, OperationError } from "../../model/errors.js";
import type { LocalAttributes } from "./entries.js";
import type { Attributes } from "./wire.js";

type Database = "passwd" | "group";

interface Account {
  readonly name: string;
  readonly id: number;
}

const NOT_FOUND = "2";

/** Turns owners' numbers into names and back. It asks `getent`, which also knows accounts kept in LDAP and the like. */
export class Owners {
  private readonly accounts = new Map<string, Promise<Account | undefined>>();

  /** An owner with no name keeps its number. */
  async toNames({ uid, gid, ...rest }: LocalAttributes): Promise<Attributes> {
    const [user, group] = await Promise.all([this.find("passwd", uid), this.find("group", gid)]);
    return { ...rest, user: user?.name ?? uid, group: group?.name ?? gid };
  }

  async toNumbers({ user, group }: Attributes): Promise<{ uid: number; gid: number }> {
    return { uid: await this.numberOf("passwd", user), gid: await this.numberOf("group", group) };
  }

  private async numberOf(database: Database, owner: string | number): Promise<number> {
    if (typeof owner === "number") return owner;
    const account = await this.find(database, owner);
    if (account) return account.id;
    const noun = database === "passwd" ? "user" : "group";
    throw new OperationError(`it belongs to the ${noun} ${JSON.stringify(owner)}, which does not exist there`);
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
