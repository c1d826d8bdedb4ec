import { grantMb, type RequestRules } from "../../../memory/normalise.js";
import { InputError } from "../../../model/errors.js";
import type { ParameterValues } from "../../../model/parameters.js";
import { formatSize } from "../../../model/quantities.js";

export function requestRulesOf(settings: ParameterValues, tenant?: string): RequestRules {
  const { task_minimum_memory: minimumMb, task_maximum_memory: maximumMb } = settings;
  if (minimumMb > maximumMb) {
    const crossed = `task_minimum_memory, ${formatSize(minimumMb)}, is above task_maximum_memory, ${formatSize(maximumMb)}`;
    throw new InputError(tenant === undefined ? crossed : `tenant ${tenant}: ${crossed}`);
  }
  return { scheduler: settings.task_scheduler, minimumMb, incrementMb: settings.task_increment_memory, maximumMb };
}

export function smallestGrantMb(rules: RequestRules): number {
  return grantMb(0, rules);
}
