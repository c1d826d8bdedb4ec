import { parsed } from "../options.js";
import { parseTarget } from "./url.js";

export const FROM_OPTION = [
  "--from <url>",
  "read a running OceanBase cluster, like mysql://root@sys@10.0.0.1:2881 (password: BALLAST_MYSQL_PASSWORD, or a prompt)",
  parsed("--from", parseTarget),
] as const;
