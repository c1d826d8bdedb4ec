import { Unreachable } from "../../client/errors.js";
import { isSuspended } from "../core/tokens/revocations.js";
import type { TokenRecord } from "../core/tokens/token-record.js";
import { lapseOf } from "../core/tokens/validity.js";
import type { RootService } from "../root-service.js";
import { Denied } from "./denied.js";
import { FailedLogins } from "./failed-logins.js";
import { digestOf, isAgentSecret } from "./secrets.js";

const EXPIRY_CHECK_MS = 1000;

interface Watcher {
  readonly caller: TokenRecord;
  readonly end: () => void;
}

/** Checks tokens against the state, for every door. Where the root does not lead, a check throws `Unreachable`. */
class Gatekeeper {
  readonly failedLogins = new FailedLogins();
  /** That of this root service's admin.token, which is never suspended. */
  ownDigest: string | undefined;
  private readonly watchers = new Set<Watcher>();
  private expiryTimer: NodeJS.Timeout | undefined;

  constructor(private readonly service: RootService) {
    service.events.on("saved", ({ changes }) => {
      if (changes.some(({ table, value }) => table === "tokens" || (table === "tenants" && value === undefined)))
        this.endLapsed();
    });
  }

  /** Gives the token that a secret belongs to, or rejects with `Denied`. */
  async admit(secret: string, address: string): Promise<TokenRecord> {
    const token = await this.find(secret, address);
    if (!token || token.signIn?.stage === "code")
      throw new Denied("unauthorized", "the token is missing or wrong, or was revoked");
    this.recheck(token);
    return token;
  }

  /** The record, whether or not it has lapsed. */
  async find(secret: string, address: string): Promise<TokenRecord | undefined> {
    const digest = digestOf(secret);
    const token = this.service.peek((state) => state.tokensByDigest.first(digest));
    // An agent that is turned away keeps trying, as it should, and that is no guessing.
    if (token || !isAgentSecret(secret)) await this.failedLogins.judge(address, token);
    return token;
  }

  /** Throws `Denied` if a token that was let in has lapsed since, and `Unreachable` while it is suspended. */
  recheck(caller: TokenRecord): void {
    const lapse = this.lapseOf(caller);
    if (lapse) throw new Denied("unauthorized", `the token ${caller.name} ${lapse}`);
    if (caller.digest === this.ownDigest || !this.service.peek((state) => isSuspended(state, caller))) return;
    const suspended = `the root service is recovering, and the token ${caller.name} is suspended until that ends`;
    throw new Unreachable(`${suspended}; the admin.token in the leading root service's data folder works meanwhile`);
  }

  /** Calls `end` as soon as the token lapses. Gives a function that stops the watching. */
  watch(caller: TokenRecord, end: () => void): () => void {
    const watcher = { caller, end };
    this.watchers.add(watcher);
    this.expiryTimer ??= setInterval(() => this.endLapsed(), EXPIRY_CHECK_MS).unref();
    return () => {
      this.watchers.delete(watcher);
      if (this.watchers.size > 0) return;
      clearInterval(this.expiryTimer);
      this.expiryTimer = undefined;
    };
  }

  private lapseOf({ digest }: TokenRecord): string | undefined {
    return this.service.peek((state) => {
      const token = state.tokensByDigest.first(digest);
      return token ? lapseOf(state, token, Date.now()) : "was revoked";
    });
  }

  private endLapsed(): void {
    if (!this.service.isLeading) return;
    for (const watcher of this.watchers) {
      if (!this.lapseOf(watcher.caller)) continue;
      this.watchers.delete(watcher);
      watcher.end();
    }
  }
}

const gatekeepers = new WeakMap<RootService, Gatekeeper>();

/** One for each root service, so that failures at its HTTP and SQL ports count together. */
export function gatekeeperOf(service: RootService): Gatekeeper {
  const gatekeeper = gatekeepers.get(service) ?? new Gatekeeper(service);
  gatekeepers.set(service, gatekeeper);
  return gatekeeper;
}
