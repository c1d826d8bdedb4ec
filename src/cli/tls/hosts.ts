import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import { InputError } from "../../model/errors.js";

const DNS_NAME = /^(?=.{1,253}$)(?:(?!-)[\w-]{1,63}\.)*(?!-|\d+$)[\w-]{1,63}$/;

/** The one spelling of an IP address or a host name. */
function parseHost(text: string): string {
  const bare = text.replace(/^\[(.*)\]$/, "$1");
  const isV6 = isIP(bare) === 6 && !bare.includes("%");
  const host = isV6 ? new URL(`http://[${bare}]`).hostname.slice(1, -1) : bare.replace(/\.$/, "");
  if (host === "0.0.0.0" || host === "::")
    throw new InputError(`${text} is where a server listens; give the address that clients use to reach it`);
  if (isV6 || isIP(host) === 4) return host;
  const name = /[/\\:#?%]/.test(host) ? "" : domainToASCII(host);
  if (DNS_NAME.test(name) && !/\.(pem|txt)$/.test(name)) return name;
  throw new InputError(
    `"${text}" is not a host; write it like 10.0.0.1 or root1.example.com, with no port and no https://`,
  );
}

/** Hosts with commas or spaces between them. */
export function parseHosts(text: string): string[] {
  return text
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(parseHost);
}
