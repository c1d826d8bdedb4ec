import { inputAt } from "../model/errors.js";
import { parseSwitch, parseWholeNumber } from "../model/quantities.js";
import { DEFAULT_SETTINGS, type Settings } from "./queries.js";
import { SYS_TENANT_ID } from "./tenants.js";
import type { Views } from "./views.js";

function isSetting(name: string): name is keyof Settings {
  return Object.hasOwn(DEFAULT_SETTINGS, name);
}

/** The parameters that the export shows. Each server has a row, and they agree. */
export function settingsIn(views: Views): Partial<Settings> {
  const settings: Partial<Record<keyof Settings, number | boolean>> = {};
  for (const row of views.parameters.flatMap((sheet) => sheet.rows)) {
    const name = row.text("NAME")?.toLowerCase() ?? "";
    // A user tenant's enable_rebalance is about its own partitions.
    if (!isSetting(name) || (row.id("TENANT_ID") ?? SYS_TENANT_ID) !== SYS_TENANT_ID) continue;
    const text = row.required("VALUE", row.text("VALUE"));
    const [min, max] = name === "resource_hard_limit" ? [100, 10_000] : [name.includes("tolerance") ? 1 : 0, 100];
    settings[name] = inputAt(`${row.place}: ${name}`, () =>
      typeof DEFAULT_SETTINGS[name] === "boolean" ? parseSwitch(text) : parseWholeNumber(text, min, max),
    );
  }
  return settings as Partial<Settings>;
}
