import { checkSetting, PARAMETERS } from "../../model/parameters.js";
import type { RootState } from "../state/state.js";
import { requestRulesOf } from "../tasks/rules.js";

/** Sets all of these or none. */
export function setParameters(state: RootState, settings: Readonly<Record<string, string>>): void {
  for (const [typedName, typedText] of Object.entries(settings)) {
    const name = checkSetting(typedName, typedText);
    const text = typedText.trim();
    const before = state.parameters.find(name)?.text ?? PARAMETERS[name].default;
    if (text === before) continue;
    state.parameters.put({ name, text });
    state.record({ kind: "set_parameter", message: `set ${name} to ${text} (it was ${before})` });
  }
  requestRulesOf(state.settings);
  for (const tenant of state.tenants.values()) requestRulesOf(state.settingsOf(tenant), tenant.name);
}
