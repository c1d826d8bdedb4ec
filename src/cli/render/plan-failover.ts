import type { Cluster } from "../../model/cluster.js";
import type { FailoverReport, ServerLoss } from "../../model/plan-report.js";
import { counted } from "../../model/text.js";
import { shortTable, UNIT_HEADINGS, unitCells } from "./plan.js";
import { table } from "./table.js";

function outcomeOf({ status, extraMoves }: ServerLoss): string {
  if (status === "impossible") return "no room for all (proven)";
  if (status === "partial") return "no room found for all";
  return extraMoves > 0 ? `survivable, with ${counted(extraMoves, "other move")}` : "survivable";
}

export function renderFailover({ servers }: FailoverReport, cluster: Cluster): string {
  const cells = unitCells(cluster);
  const failing = servers.filter((loss) => loss.status !== "done");
  const rows = [...failing, ...servers.filter((loss) => loss.status === "done")].map((loss) => [
    loss.server,
    loss.zone,
    loss.restart.length,
    loss.wait.length,
    loss.stranded.length,
    outcomeOf(loss),
  ]);
  const stranded = failing.flatMap((loss) =>
    loss.stranded.map(({ unit, keepData, reason }) => [loss.server, ...cells(unit), keepData ? "yes" : "no", reason]),
  );
  const sections = [
    shortTable(["IF LOST", "ZONE", ">RESTART", ">WAIT", ">STRANDED", "OUTCOME"], rows),
    "RESTART: disposable units, which restart elsewhere by themselves.\n" +
      "WAIT: units that keep data. There is room for them, but they wait for their data.",
    stranded.length > 0 && `Stranded:\n${table(["IF LOST", ...UNIT_HEADINGS, "KEEPS DATA", "WHY"], stranded)}`,
    failing.length > 0
      ? `Losing ${failing.length} of ${counted(servers.length, "server")}, one at a time, would strand units.`
      : `Any one of the ${counted(servers.length, "server")} can be lost: there is room for its units.`,
  ];
  return sections.filter(Boolean).join("\n\n");
}
