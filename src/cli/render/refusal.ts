import { describeFailedRules, type LargestFit, type Refusal } from "../../model/refusal.js";
import { formatResources } from "../../model/resources.js";
import { table } from "./table.js";

export function renderLargest(largest: readonly LargestFit[]): string {
  if (largest.length === 0) return "No unit of any size fits now.";
  return `Largest that fits now: ${largest.map((fit) => `${formatResources(fit)} on ${fit.server}`).join(", or ")}.`;
}

export function renderRefusal(refusal: Refusal): string {
  const rows = refusal.servers.map(({ server, failed }) => [server, describeFailedRules(failed)]);
  const servers = rows.length > 0 ? table(["SERVER", "WHY NOT"], rows) : `Zone ${refusal.zone} has no servers.`;
  // A refusal by one named server says nothing of what fits elsewhere.
  return rows.length <= 1 && refusal.largest.length === 0 ? servers : `${servers}\n${renderLargest(refusal.largest)}`;
}
