// Which of a cluster's root services leads. Roots that share a store say so in two headers on every answer.
import { get as httpGet, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { get as httpsGet } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { LEADER_HEADER, PATHS, ROOTS_HEADER } from "../protocol/api/paths.js";

const MAX_ROOTS = 16;
const HEALTH_WAIT_MS = 25_000;
const HEALTH_GRACE_MS = 5000;
const ASK_AGAIN_MS = { answered: 200, failed: 1000, unlisted: 10_000 };

export interface RootAccess {
  readonly urls: readonly string[];
  readonly token: string;
  /** The PEM certificate of the authority to trust, in place of the system's. */
  readonly ca?: string | undefined;
}

/** Sent down an agent's link when a root comes or goes. */
interface Watcher {
  readonly url: string;
  readonly moved: () => void;
}

/** What a root that shares its store says of itself. Nothing for any other. */
export function standingOf(
  headers: IncomingHttpHeaders,
): { roots: string[]; leader?: string; leads: boolean } | undefined {
  const [listed, leader] = [headers[ROOTS_HEADER], headers[LEADER_HEADER]];
  if (typeof listed !== "string") return undefined;
  const roots = listed.split(/, */, MAX_ROOTS);
  return { roots, leads: leader === roots[0], ...(typeof leader === "string" && { leader }) };
}

/** A token that would have gone over TLS is never sent without it. */
function mayFollow(from: string, to: string): boolean {
  return URL.canParse(to) && (to.startsWith("https://") || (to.startsWith("http://") && from.startsWith("http://")));
}

/** Answers when that root leads, or after a long wait. It does not keep the process alive. */
function awaitHealth(url: string, ca: string | undefined): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = { ca, agent: false, timeout: HEALTH_WAIT_MS + HEALTH_GRACE_MS };
    const get = url.startsWith("https:") ? httpsGet : httpGet;
    const request = get(`${url}${PATHS.health[1]}?waitMs=${HEALTH_WAIT_MS}`, options, (response) =>
      resolve(response.resume()),
    );
    request.on("socket", (socket) => socket.unref());
    request.on("timeout", () => request.destroy());
    request.on("error", reject);
  });
}

/** Remembers the leader and the other roots, and notices when one of those takes over. */
export class RootFinder {
  private access: Pick<RootAccess, "urls" | "ca"> = { urls: [] };
  private leader: string | undefined;
  private learned: readonly string[] = [];
  /** What the root at a URL calls itself, so that two names for one root are not taken for two roots. */
  private readonly ownNames = new Map<string, string>();
  private readonly watchers = new Set<Watcher>();
  private readonly asked = new Set<string>();
  private readonly awaited = new Set<string>();
  /** Leaders that another has just taken over from. They are probably down. */
  private readonly replaced = new Set<string>();

  /** The likeliest leader first. */
  get urls(): string[] {
    return [...new Set([...(this.leader ? [this.leader] : []), ...this.access.urls, ...this.learned])];
  }

  /** Whether another root could take over. */
  get mayFailOver(): boolean {
    return this.access.urls.length > 1 || this.learned.length > 0;
  }

  /** Whether the root at `url` will say so by itself as soon as it leads. */
  isAwaited(url: string): boolean {
    return this.awaited.has(url);
  }

  /** Forgets what it has learned if it is pointed elsewhere. */
  use(access: RootAccess): void {
    if (access.urls.join() !== this.access.urls.join()) {
      [this.leader, this.learned] = [undefined, []];
      this.ownNames.clear();
    }
    this.access = access;
  }

  /** `mayBeOld`: the answer may have been overtaken by news of another root, so it takes none off the list. */
  hear(url: string, headers: IncomingHttpHeaders, mayBeOld: boolean = false): void {
    const standing = standingOf(headers);
    if (!standing) return;
    const { roots, leader, leads } = standing;
    this.ownNames.set(url, roots[0] ?? url);
    if (leads) this.leader = url;
    else if (leader && mayFollow(url, leader)) this.leader = leader;
    // A root that knows of no leader may be cut off, and know of no other root either.
    this.learn(url, leader && !mayBeOld ? roots : [...this.learned, ...roots]);
  }

  learn(from: string, roots: readonly string[]): void {
    this.learned = [...new Set(roots)].filter((root) => mayFollow(from, root)).slice(0, MAX_ROOTS);
    this.askOthers();
  }

  /**
   * Calls `moved` once a root other than the one at `url` leads. A frozen root takes connections and says nothing, so
   * it is the others that are asked, each with one long wait. Gives a function that stops the watching.
   */
  watch(url: string, moved: () => void): () => void {
    const watcher = { url, moved };
    this.watchers.add(watcher);
    this.askOthers();
    return () => this.watchers.delete(watcher);
  }

  private watchersBeside(url: string): Watcher[] {
    return [...this.watchers].filter((watcher) => this.nameOf(watcher.url) !== this.nameOf(url));
  }

  private nameOf(url: string): string {
    return this.ownNames.get(url) ?? url;
  }

  private askOthers(): void {
    if (this.watchers.size === 0) return;
    for (const url of this.urls) if (!this.asked.has(url)) void this.keepAsking(url);
  }

  private async keepAsking(url: string): Promise<void> {
    this.asked.add(url);
    if (this.replaced.delete(url)) await this.rest(url, "failed");
    while (this.urls.includes(url) && this.watchersBeside(url).length > 0) {
      this.awaited.add(url);
      const response = await awaitHealth(url, this.access.ca).catch(() => undefined);
      this.awaited.delete(url);
      if (!this.urls.includes(url)) break;
      const standing = response && standingOf(response.headers);
      if (response) this.hear(url, response.headers, true);
      if (response?.statusCode === 200) {
        // A root with a store of its own takes over from nobody.
        if (!standing) break;
        for (const watcher of this.watchersBeside(url)) {
          this.replaced.add(watcher.url);
          if (this.watchers.delete(watcher)) watcher.moved();
        }
      }
      await this.rest(url, standing ? "answered" : "failed");
    }
    this.asked.delete(url);
  }

  /** One that has failed, and that the leader does not list, is hardly about to take over. */
  private async rest(url: string, outcome: "answered" | "failed"): Promise<void> {
    const until = performance.now() + ASK_AGAIN_MS.unlisted;
    const isUnlisted = (): boolean => this.learned.length > 0 && !this.learned.includes(this.nameOf(url));
    do await sleep(ASK_AGAIN_MS[outcome], undefined, { ref: false });
    while (outcome === "failed" && isUnlisted() && performance.now() < until);
  }
}
