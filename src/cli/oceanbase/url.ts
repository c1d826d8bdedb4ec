import { InputError } from "../../model/errors.js";

const SQL_PORT = 2881;
const EXAMPLE = "mysql://root@sys@10.0.0.1:2881";
const TLS_MODES = ["disabled", "required", "verify_identity"] as const;

/** Where `--from` connects. */
export interface Target {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly tlsMode: (typeof TLS_MODES)[number];
  readonly authorityFile?: string;
}

function tlsOf(query: URLSearchParams): Pick<Target, "tlsMode" | "authorityFile"> {
  if ([...query.keys()].some((key) => key !== "ssl-mode" && key !== "ssl-ca")) {
    throw new InputError("the only options after ? are ssl-mode and ssl-ca");
  }
  const authorityFile = query.get("ssl-ca") ?? undefined;
  const typed = query.get("ssl-mode")?.toLowerCase() ?? (authorityFile === undefined ? "disabled" : "verify_identity");
  const tlsMode = TLS_MODES.find((mode) => mode === typed);
  if (tlsMode === undefined) throw new InputError(`ssl-mode is one of ${TLS_MODES.join(", ")}`);
  if (authorityFile !== undefined && tlsMode !== "verify_identity")
    throw new InputError("ssl-ca needs ssl-mode=verify_identity");
  return { tlsMode, authorityFile };
}

/** No message repeats the text, since a password may have been typed into it. */
export function parseTarget(text: string): Target {
  // OceanBase's user names hold @ and #, as in root@sys#cluster, so the host starts after the last @.
  const [, login = "root", rest = ""] = /^mysql:\/\/(?:(.+)@)?(.*)$/is.exec(text.trim()) ?? [];
  if (login.includes(":")) {
    throw new InputError(
      "leave the password out, where others could see it: set BALLAST_MYSQL_PASSWORD, or type it when asked",
    );
  }
  const url = URL.parse(`mysql://${rest}`);
  if (!url?.hostname || url.hash || url.port === "0") throw new InputError(`write it like ${EXAMPLE}`);
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || SQL_PORT),
    user: new URLSearchParams(`user=${login.replace(/[+&]/g, encodeURIComponent)}`).get("user") ?? login,
    ...tlsOf(url.searchParams),
  };
}
