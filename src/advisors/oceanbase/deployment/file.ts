// A deployment file of OBD, OceanBase's deployer.
import { isPlainObject } from "remeda";
import { z } from "zod";
import { parseAddress } from "../../../model/address.js";
import { messageOf } from "../../../model/errors.js";
import { parseSizeMb, parseSwitch, parseWholeNumber } from "../../../model/quantities.js";

const MAX_SERVERS = 5000;
const COMPONENT = /^([ \t]*)["']?(oceanbase(?:-ce|-standalone)?)["']?[ \t]*:[ \t]*(?:&\S+[ \t]*)?(?:#.*)?$/m;
const TOP_KEY = /^["']?[\w.-]+["']?\s*:\s*(&\S+\s*)?(#.*)?$/;

/** The YAML in a text, if it deploys OceanBase. Prose around it is blanked, so that line numbers stay. */
export function deploymentIn(text: string): string | undefined {
  const [found, indent = ""] = COMPONENT.exec(text) ?? [];
  if (found === undefined) return undefined;
  let isInside = false;
  const lines = text.split(/\r\n?|\n/).map((whole) => {
    const line = whole.startsWith(indent) ? whole.slice(indent.length) : whole.trimStart();
    if (/^[^\s#]/.test(line)) isInside = TOP_KEY.test(line);
    return isInside ? line : "";
  });
  return lines.join("\n");
}

/** An empty value is as good as none. */
function scalar<T>(parse: (text: string) => T): z.ZodType<T | undefined> {
  return z
    .union([z.string(), z.number(), z.boolean()], { error: "expected a single value" })
    .nullish()
    .transform((value, context) => {
      try {
        return value === null || value === undefined ? undefined : parse(String(value).trim());
      } catch (error) {
        context.addIssue({ code: "custom", message: messageOf(error) });
        return z.NEVER;
      }
    });
}

/** In MiB. Zero asks for a share of the machine, as no value does. */
const size = scalar((text) => {
  if (!/^\d+ ?([KMGTP]i?B?)?$/i.test(text))
    throw new Error(`OBD refuses "${text}"; write a whole number and a unit, like 6G or 6656M`);
  return parseSizeMb(/^\d+$/.test(text) ? `${text}M` : text) || undefined;
});
const cores = scalar((text) => {
  if (!/^\d{1,6}(\.\d+)?$/.test(text)) throw new Error(`"${text}" is not a number of cores`);
  return Number(text) || undefined;
});
const port = scalar((text) => parseWholeNumber(text, 1025, 65_535));
const text = scalar((value) => value || undefined);
const tenant = z
  .object({ tenant_name: text, max_cpu: cores, memory_size: size, log_disk_size: size })
  .partial()
  .nullish();

/** The keys that decide whether it starts, and what room it has. Others are passed over. */
const sectionShape = z
  .object({
    zone: text,
    home_path: text,
    data_dir: text,
    redo_dir: text,
    mysql_port: port,
    rpc_port: port,
    obshell_port: port,
    production_mode: scalar(parseSwitch),
    cpu_count: cores,
    server_cpu_quota_min: cores,
    resource_hard_limit: scalar((value) => parseWholeNumber(value, 100, 10_000)),
    memory_limit: size,
    system_memory: size,
    log_disk_size: size,
    datafile_size: size,
    __min_full_resource_pool_memory: scalar((value) => parseWholeNumber(value, 0, 2 ** 50)),
    ocp_meta_tenant: tenant,
    ocp_meta_tenant_max_cpu: cores,
    ocp_meta_tenant_memory_size: size,
    ocp_meta_tenant_log_disk_size: size,
    ocp_monitor_tenant: tenant,
    ocp_monitor_tenant_max_cpu: cores,
    ocp_monitor_tenant_memory_size: size,
    ocp_monitor_tenant_log_disk_size: size,
  })
  .partial();
export type Section = z.output<typeof sectionShape>;
const section = z.preprocess((value) => (isPlainObject(value) ? value : {}), sectionShape);

const ip = scalar((value) => {
  parseAddress(value.includes(":") ? `[${value}]:1` : `${value}:1`);
  return value;
}).pipe(z.string());
const server = z.preprocess(
  (value) => (isPlainObject(value) ? value : { ip: value }),
  z.object({ name: text.optional(), ip }),
);
const unread = (what: string): z.ZodType =>
  z
    .undefined({ error: `${what}; give the file that \`obd cluster edit-config\` shows in the default style` })
    .optional();

const database = z
  .object({
    version: text.optional(),
    servers: z.array(server).min(1, "is empty").max(MAX_SERVERS, `has more than the limit of ${MAX_SERVERS} servers`),
    include: unread("Ballast opens no included file"),
    zones: unread("Ballast does not read OBD's cluster style"),
  })
  .catchall(section);
const ocpComponent = z.object({ depends: z.array(z.unknown()).nullish(), global: section.optional() }).nullish();

const fileSchema = z.object({
  "oceanbase-ce": database.optional(),
  "oceanbase-standalone": database.optional(),
  oceanbase: database.optional(),
  "ocp-express": ocpComponent,
  "ocp-server-ce": ocpComponent,
  "ocp-server": ocpComponent,
});

export interface DeployedServer {
  /** The name of its own section. */
  readonly name: string;
  readonly ip: string;
  readonly own: Section;
}

export interface Deployment {
  readonly version?: string;
  readonly global: Section;
  readonly servers: readonly DeployedServer[];
  /** The tenants that OBD makes for OCP as soon as the cluster is up, with OCP's own section. */
  readonly consoles: readonly { readonly tenant: "meta" | "monitor"; readonly section: Section }[];
}

export const deploymentSchema: z.ZodType<Deployment> = fileSchema.transform((file, context): Deployment => {
  const found = file["oceanbase-ce"] ?? file["oceanbase-standalone"] ?? file.oceanbase;
  if (!found) {
    context.addIssue({ code: "custom", message: "there is no oceanbase-ce at the top level" });
    return z.NEVER;
  }
  const sectionOf = (name: string): Section => (Object.hasOwn(found, name) && found[name]) || {};
  const global = sectionOf("global");
  const [express, ocp] = [file["ocp-express"], file["ocp-server-ce"] ?? file["ocp-server"]].map((component) =>
    component?.depends?.some((name) => /^oceanbase/.test(String(name))) ? (component.global ?? {}) : undefined,
  );
  const sections = {
    meta: ocp ?? express ?? (global.ocp_meta_tenant && {}),
    monitor: ocp ?? (global.ocp_monitor_tenant && {}),
  };
  return {
    version: found.version,
    global,
    servers: found.servers.map(({ ip, name = ip }) => ({ name, ip, own: sectionOf(name) })),
    consoles: (["meta", "monitor"] as const).flatMap((tenant) =>
      sections[tenant] ? [{ tenant, section: sections[tenant] }] : [],
    ),
  };
});
