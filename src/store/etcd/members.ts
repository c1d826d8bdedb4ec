import { setTimeout as sleep } from "node:timers/promises";
import {
  Etcd3,
  type IOptions,
  type IRangeRequest,
  type IRangeResponse,
  type ITxnRequest,
  type ITxnResponse,
} from "etcd3";
import { messageOf, OperationError } from "../../model/errors.js";
import type { TlsFiles } from "../../platform/tls.js";

export interface EtcdOptions {
  readonly urls: readonly string[];
  /** What every key of this cluster starts with. */
  readonly prefix: string;
  /** The client certificate and the authority, for https:// URLs. */
  readonly tls?: TlsFiles | undefined;
  /** False leaves etcd's history to its owner. */
  readonly compaction?: boolean | undefined;
}

const FIRST_DEADLINE_MS = 1000;
const LONGEST_DEADLINE_MS = 8000;
/** How long a call is repeated, unless it lasts as long as a signal. */
const PATIENCE_MS = 5000;
const BETWEEN_ROUNDS_MS = 100;
/** The gRPC codes that say nothing about the request itself, and etcd's way of saying "slow down". */
const MAY_PASS = /^(1|2|4|13|14) [A-Z_]+:|too many requests/;
const GRPC_WRAPPING = /^\d+ [A-Z_]+: (No connection established\. Last error: (Error: )?)?|\.?\s*Resolution note:.*/gs;

type Policy = NonNullable<NonNullable<IOptions["faultHandling"]>["global"]>;
/** etcd3's own retries and circuit breakers would shun a member for seconds after it has come back. */
const JUST_ONCE = { execute: (work: () => unknown) => work() } as Policy;

export type Request<Answer> = (member: Etcd3, options: { deadline: number }) => Promise<Answer>;

/** One client for each member, so that it is the caller who picks the member. */
export function connectTo({ urls, tls }: EtcdOptions): Etcd3[] {
  // gRPC gives an IP address as the TLS server name, and Node warns of that on stderr. Its one way round skips the check.
  if (urls.some((url) => /^https:\/\/(\[|[\d.]+:)/.test(url))) process.noDeprecation = true;
  const credentials = tls?.ca && {
    rootCertificate: Buffer.from(tls.ca),
    certChain: Buffer.from(tls.cert),
    privateKey: Buffer.from(tls.key),
  };
  return urls.map(
    (url) =>
      new Etcd3({
        hosts: url,
        ...(credentials && url.startsWith("https:") && { credentials }),
        faultHandling: { global: JUST_ONCE, host: () => JUST_ONCE },
        grpcOptions: {
          "grpc.max_receive_message_length": -1,
          "grpc.initial_reconnect_backoff_ms": 100,
          "grpc.max_reconnect_backoff_ms": 500,
          "grpc.use_local_subchannel_pool": 1,
          "grpc.enable_http_proxy": 0,
          "grpc.enable_channelz": 0,
          "grpc.enable_retries": 0,
          "grpc.service_config_disable_resolution": 1,
        },
      }),
  );
}

function causeOf(error: unknown): string {
  const message = messageOf(error);
  if (message.includes("ECONNREFUSED")) return "nothing is listening there";
  if (message.includes("DEADLINE_EXCEEDED")) return "it does not answer, or has no quorum";
  const cause = message
    .replace(GRPC_WRAPPING, "")
    .replace(/\s*\(\d{4}-[^)]*Z\)/, "")
    .trim();
  if (/secure TLS connection|Protocol error/.test(cause))
    return `${cause}; check that it is etcd's client port, and whether that takes http:// or https://`;
  return /certificate/i.test(cause) ? `${cause}; --tls must name a folder from the authority that etcd uses` : cause;
}

/** Calls etcd through whichever member answers. A request may arrive twice, so each must be safe to repeat. */
export class Members {
  private readonly clients: Etcd3[];
  private preferred = 0;
  private closed = false;

  constructor(private readonly options: EtcdOptions) {
    this.clients = connectTo(options);
  }

  range(request: IRangeRequest): Promise<IRangeResponse> {
    return this.call((member, options) => member.kv.range(request, options));
  }

  transact(request: ITxnRequest, until?: AbortSignal): Promise<ITxnResponse> {
    return this.call((member, options) => member.kv.txn(request, options), until);
  }

  async call<Answer>(request: Request<Answer>, until: AbortSignal = AbortSignal.timeout(PATIENCE_MS)): Promise<Answer> {
    const causes = new Map<string | undefined, string>();
    for (let allowedMs = FIRST_DEADLINE_MS; ; ) {
      const [first, began] = [this.preferred, Date.now()];
      for (let tried = 0; tried < this.clients.length && !this.closed; tried += 1) {
        const index = (first + tried) % this.clients.length;
        try {
          const answer = await request(this.clients[index] as Etcd3, { deadline: Date.now() + allowedMs });
          this.preferred = index;
          return answer;
        } catch (error) {
          if (!MAY_PASS.test(messageOf(error))) throw new OperationError(`etcd refuses: ${causeOf(error)}`);
          causes.set(this.options.urls[index], causeOf(error));
        }
      }
      if (until.aborted || this.closed)
        throw new OperationError(`cannot reach etcd at ${[...causes].map((entry) => entry.join(": ")).join("; ")}`);
      if (Date.now() - began >= allowedMs) allowedMs = Math.min(2 * allowedMs, LONGEST_DEADLINE_MS);
      await sleep(BETWEEN_ROUNDS_MS);
    }
  }

  close(): void {
    this.closed = true;
    for (const client of this.clients) client.close();
  }
}
