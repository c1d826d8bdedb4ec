import { inputAt } from "../../model/errors.js";
import { formatBytes, parseSwitch, parseWholeNumber } from "../../model/quantities.js";
import { DEFAULT_SETTINGS, PARAMETERS, type Settings } from "./queries.js";
import type { Row } from "./sheet.js";
import { SYS_TENANT_ID } from "./tenants.js";
import type { Views } from "./views.js";

function isSetting(name: string): name is keyof Settings {
  return Object.hasOwn(PARAMETERS, name);
}

function valueIn(row: Row, name: keyof Settings): number | boolean {
  const [text, parameter] = [row.required("VALUE", row.text("VALUE")), PARAMETERS[name]];
  return inputAt(`${row.place}: ${name}`, () =>
    "min" in parameter ? parseWholeNumber(text, parameter.min, parameter.max) : parseSwitch(text),
  );
}

/** The parameters that the export shows for a tenant. Those of sys are the cluster's. Each server has a row. */
export function settingsIn(views: Views): Map<number, Partial<Settings>> {
  const settings = new Map<number, Partial<Settings>>();
  for (const row of views.parameters.flatMap((sheet) => sheet.rows)) {
    const name = row.text("NAME")?.toLowerCase() ?? "";
    if (!isSetting(name)) continue;
    const tenant = row.id("TENANT_ID") ?? SYS_TENANT_ID;
    settings.set(tenant, { ...settings.get(tenant), [name]: valueIn(row, name) });
  }
  return settings;
}

/** `name = default` for each parameter that is not given. */
export function defaultsBeside(given: Partial<Settings>): string[] {
  return Object.entries(DEFAULT_SETTINGS)
    .filter(([name]) => !(name in given))
    .map(([name, value]) => `${name} = ${name.endsWith("_memory") ? formatBytes(Number(value)) : value}`);
}
