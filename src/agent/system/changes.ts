import type { SystemService } from "../../model/budget.js";

/** What starting with `after` would do to the services of `before`, a sentence each. */
export function describeServiceChanges(before: readonly SystemService[], after: readonly SystemService[]): string[] {
  const removed = before.filter(({ name }) => !after.some((service) => service.name === name));
  const launchOf = ({ commands }: SystemService): string => JSON.stringify([commands?.start, commands?.env]);
  const changed = after.flatMap((service) => {
    const { name, memoryMb, commands } = service;
    const earlier = before.find((candidate) => candidate.name === name);
    const restarts = commands ? ", and restarts" : "";
    if (!earlier) return `${name} is new, with ${memoryMb} MB`;
    if (earlier.memoryMb !== memoryMb) return `${name} goes from ${earlier.memoryMb} to ${memoryMb} MB${restarts}`;
    return launchOf(earlier) === launchOf(service) ? [] : `${name} has a new command or environment${restarts}`;
  });
  return [...removed.map(({ name, commands }) => `${name} is removed${commands ? ", and stops" : ""}`), ...changed];
}
