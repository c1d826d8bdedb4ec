import { codeOf, messageOf } from "../../model/errors.js";
import { BYTES_PER_MB, formatSize } from "../../model/quantities.js";
import type { TlsFiles } from "../../platform/tls.js";
import { error, ok, type Verdict, warning } from "./check.js";
import { fieldsOf, probe } from "./probe.js";

const LEAST_VERSION = "3.4";
const NEAR_QUOTA = 0.8;

interface Member {
  /** True if it can reach a quorum, and has no alarm. */
  readonly isHealthy: boolean;
  readonly verdict: Verdict;
}

function judge(url: string, version: string, metrics: string): Verdict {
  if (version.localeCompare(LEAST_VERSION, "en", { numeric: true }) < 0)
    return error(`${url} is etcd ${version}`, `use ${LEAST_VERSION} or later`);
  const sizeMb = (name: string): number =>
    Math.ceil(Number(new RegExp(`^${name} (\\S+)`, "m").exec(metrics)?.[1]) / BYTES_PER_MB);
  const [usedMb, quotaMb] = [sizeMb("etcd_mvcc_db_total_size_in_bytes"), sizeMb("etcd_server_quota_backend_bytes")];
  if (!(usedMb > NEAR_QUOTA * quotaMb)) return ok(`${url} is etcd ${version}, and healthy`);
  const message = `${url} has used ${formatSize(usedMb)} of its ${formatSize(quotaMb)}`;
  return warning(message, "run `etcdctl defrag`, or raise --quota-backend-bytes");
}

async function examine(url: string, tls: TlsFiles | undefined): Promise<Member> {
  const unwell = (cause: string, fix: string): Member => ({
    isHealthy: false,
    verdict: warning(`${url}: ${cause}`, fix),
  });
  try {
    const { etcdserver: version } = fieldsOf<{ etcdserver: string }>(await probe(url, "/version", tls));
    if (typeof version !== "string") return unwell("it is not etcd", "give --etcd the members' client URLs");
    const [health, metrics] = await Promise.all([probe(url, "/health", tls), probe(url, "/metrics", tls)]);
    if (fieldsOf<{ health: string }>(health).health !== "true")
      return unwell("it has no quorum, or has an alarm", "see `etcdctl endpoint status` and `etcdctl alarm list`");
    return { isHealthy: true, verdict: judge(url, version, metrics.body) };
  } catch (thrown) {
    if (codeOf(thrown) === "ECONNREFUSED") return unwell("nothing is listening there", "start that member");
    return unwell(messageOf(thrown).trim(), "check the URL's scheme, and that etcd and --tls share an authority");
  }
}

/** One healthy member proves a quorum, and is all that a root service needs. */
export async function etcd(urls: readonly string[], tls: TlsFiles | undefined): Promise<Verdict[]> {
  const members = await Promise.all(urls.map((url) => examine(url, tls)));
  const verdicts = members.map(({ verdict }) => verdict);
  if (!members.some(({ isHealthy }) => isHealthy))
    return [...verdicts, error("no member is healthy, so no root service can lead")];
  if (urls.length >= 3) return verdicts;
  return [
    ...verdicts,
    warning("fewer than three members are listed", "run three, and list them all, to outlive the loss of one"),
  ];
}
