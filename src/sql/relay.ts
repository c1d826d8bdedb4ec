import { connect, type Socket } from "node:net";
import { splitAddress } from "../model/address.js";
import type { RootService } from "../root/root-service.js";

/** Longer than a failover, and shorter than the ten seconds that drivers wait for a greeting. */
const HOLD_MS = 8000;
const DIAL_AGAIN_MS = 200;

interface OwnPort {
  serve(socket: Socket): void;
  dropServed(): void;
}

/**
 * Makes a standby's SQL port as good as the leader's. Bytes are passed on unread, so TLS and the login are between
 * the client and the leader. A connection that arrives during a failover waits for it.
 */
export class Relay {
  /** Each client that is not served here, with the address that it has been joined to. */
  private readonly clients = new Map<Socket, string | undefined>();

  constructor(
    private readonly service: RootService,
    private readonly ownPort: OwnPort,
  ) {
    service.events.on("rootsChanged", this.dropStranded);
  }

  accept(client: Socket): void {
    this.clients.set(client, undefined);
    client.on("error", () => undefined).on("close", () => this.clients.delete(client));
    this.route(client, performance.now() + HOLD_MS);
  }

  close(): void {
    this.service.events.off("rootsChanged", this.dropStranded);
    for (const client of this.clients.keys()) client.destroy();
  }

  private get leaderAddress(): string | undefined {
    return this.service.roots.slice(1).find(({ role }) => role === "leader")?.sqlAddress;
  }

  /** A session cannot follow the leader, so it is ended, and its client connects again. */
  private readonly dropStranded = (): void => {
    const { leaderAddress } = this;
    if (leaderAddress) this.ownPort.dropServed();
    for (const [client, address] of this.clients) if (address && address !== leaderAddress) client.destroy();
  };

  private route(client: Socket, giveUpAt: number): void {
    const { leaderAddress, service } = this;
    const again = (): void => void setTimeout(() => this.route(client, giveUpAt), DIAL_AGAIN_MS);
    if (client.destroyed) return;
    // With no leader to be had, this root's own port says why.
    if (service.isLeading || performance.now() > giveUpAt) {
      this.clients.delete(client);
      this.ownPort.serve(client);
    } else if (leaderAddress) this.dial(client, leaderAddress, again);
    else again();
  }

  /** The server speaks first, so until its greeting the client can still be given to another. */
  private dial(client: Socket, address: string, again: () => void): void {
    const leader = connect({ ...splitAddress(address), noDelay: true, keepAlive: true, timeout: HOLD_MS });
    const hangUp = (): void => void leader.destroy();
    const hangUpIfDeposed = (): void => void (this.leaderAddress !== address && hangUp());
    this.service.events.on("rootsChanged", hangUpIfDeposed);
    client.on("close", hangUp);
    leader.on("error", () => undefined).on("timeout", hangUp);
    leader.once("data", (greeting) => {
      this.clients.set(client, address);
      client.write(greeting);
      leader.setTimeout(0).pipe(client).pipe(leader);
    });
    leader.on("close", () => {
      this.service.events.off("rootsChanged", hangUpIfDeposed);
      client.off("close", hangUp);
      if (this.clients.get(client)) client.destroySoon();
      else again();
    });
  }
}
