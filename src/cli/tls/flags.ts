import { resolve } from "node:path";
import { type Command, Option } from "commander";

export interface TlsFlags {
  readonly tls?: string;
  readonly insecure?: boolean;
}

export function withTlsFlags(command: Command): Command {
  return command
    .option("--tls <dir>", "a folder from `ballast tls`: the API, SQL and etcd then use TLS", (path) => resolve(path))
    .addOption(new Option("--insecure", "listen beyond loopback without TLS").conflicts("tls"));
}
