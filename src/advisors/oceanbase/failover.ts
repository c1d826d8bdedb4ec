// Losing a server raises two questions: whether its tenants go on serving, and whether its units can be rebuilt.
import { partition, unique } from "remeda";
import type { Cluster, ClusterUnit } from "../../model/cluster.js";
import type { FailoverReport, Rebuild, ServerLoss } from "../../model/plan-report.js";
import { counted } from "../../model/text.js";
import { type Arrival, arrivalsOf } from "./accounts.js";
import { type Evacuation, Evacuator } from "./evacuation.js";
import type { Service } from "./majority.js";
import { QUERIES, someOf } from "./queries.js";
import { describeUnchecked, reservationsOf } from "./rules/doubts.js";
import type { Survey } from "./survey.js";
import { SYS_TENANT } from "./tenants.js";

const REBUILDS: Record<Evacuation["fits"], Rebuild> = { yes: "fits", someOrders: "someOrders", no: "noRoom" };
const STRANDED_BECAUSE: Record<Exclude<Rebuild, "fits">, string> = {
  noMajority: "no majority of replicas is left to rebuild it from",
  noRootService: "sys stops, and with it the RootService that would rebuild it",
  switchedOff: "enable_rereplication is off",
  noRoom: "no other server of its zone takes it",
  someOrders: "it has no place if other units are placed before it",
};

export const REBUILDING = [
  "A tenant goes on serving while most of the voting replicas in its LOCALITY are up.",
  "OceanBase rebuilds a lost server's units in the same zone, after server_permanent_offline_time. It moves no other unit to make room.",
];

export class Failover {
  private readonly evacuator: Evacuator;
  /** Those of each loss that has been asked about. */
  private readonly arrivals: Arrival[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly survey: Survey,
  ) {
    this.evacuator = new Evacuator(cluster, survey.settings);
  }

  lossOf(server: string, zone: string): ServerLoss {
    const { accounts, replicas, settings } = this.survey;
    const members = accounts.get(server)?.holdings.filter(({ isLeftover, isDeleting }) => !isLeftover || isDeleting);
    const tenants = unique(members?.flatMap(({ tenant }) => tenant ?? []) ?? []);
    const those = (service: Service): string[] =>
      tenants.filter((tenant) => replicas.serviceOf(tenant, server) === service);
    const [stops, mayStop] = [those("stops"), those("mayStop")];
    const units = this.cluster.units.filter((unit) => unit.server === server);
    const evacuation = this.evacuator.rehearse(zone, [server]);
    const fateOf = (unit: ClusterUnit): Rebuild => {
      if (unit.tenant !== undefined && stops.includes(unit.tenant)) return "noMajority";
      if (stops.includes(SYS_TENANT)) return "noRootService";
      if (evacuation.stranded.includes(unit)) return REBUILDS[evacuation.fits];
      return settings.enable_rereplication ? "fits" : "switchedOff";
    };
    const fates = units.map(fateOf);
    const rebuild = (Object.keys(STRANDED_BECAUSE) as Rebuild[]).find((fate) => fates.includes(fate)) ?? "fits";
    const isLost = stops.length > 0 || (rebuild !== "fits" && rebuild !== "someOrders");
    this.arrivals.push(...arrivalsOf(this.survey, this.cluster, evacuation.moves));
    return {
      server,
      zone,
      status: isLost ? "impossible" : mayStop.length > 0 || rebuild !== "fits" ? "partial" : "done",
      restart: [],
      wait: units.filter((unit) => fateOf(unit) === "fits").map(({ id }) => id),
      stranded: units.flatMap((unit) => {
        const code = fateOf(unit);
        return code === "fits" ? [] : [{ unit: unit.id, server, keepData: true, code, reason: STRANDED_BECAUSE[code] }];
      }),
      extraMoves: 0,
      replicas: { stops, mayStop, rebuild },
    };
  }

  /** The verdict on these losses, which `lossOf` gave. */
  judged(report: FailoverReport): FailoverReport {
    const { servers } = report;
    const { unchecked, provisos } = reservationsOf({
      survey: this.survey,
      arrivals: this.arrivals,
      isAutomatic: true,
      isOfWholeServers: true,
    });
    const tenants = (list: "stops" | "mayStop"): string[] =>
      unique(servers.flatMap((loss) => loss.replicas?.[list] ?? []));
    const losing = (test: (loss: Required<ServerLoss>["replicas"]) => boolean, result: string): string[] => {
      const count = servers.filter((loss) => loss.replicas && test(loss.replicas)).length;
      return count > 0 ? [`losing ${count} of ${counted(servers.length, "server")}, one at a time, ${result}`] : [];
    };
    const { replicas } = this.survey;
    const all = unique(this.cluster.units.flatMap(({ tenant }) => tenant ?? []));
    const stoppedNow = all.filter((tenant) => replicas.serviceOf(tenant) === "stops");
    const shakyNow = all.filter((tenant) => replicas.serviceOf(tenant) === "mayStop" && replicas.hasUnitDown(tenant));
    const [unplaced, unseen] = partition(
      unique([...shakyNow, ...tenants("mayStop")]),
      (tenant) => replicas.replicationOf(tenant).localities.length === 0,
    );
    const doubts = [
      ...(unplaced.length > 0
        ? [{ message: `the LOCALITY of ${someOf(unplaced)}`, query: `${QUERIES.DBA_OB_TENANTS};` }]
        : []),
      ...unchecked,
    ];
    const service = [
      ...(stoppedNow.length > 0 ? [`there is already no majority for ${someOf(stoppedNow)}`] : []),
      ...losing(({ stops }) => stops.length > 0, `would stop ${someOf(tenants("stops"))}`),
      ...(unseen.length > 0 ? [`${someOf(unseen)} may stop, depending on replicas that these views do not show`] : []),
    ];
    const goesOn = service.length === 0 && unplaced.length === 0;
    const faults = [
      ...service,
      ...losing(({ rebuild }) => rebuild === "noRoom", "would leave no room to rebuild"),
      ...losing(({ rebuild }) => rebuild === "someOrders", "may leave no room to rebuild"),
      ...losing(({ rebuild }) => rebuild === "switchedOff", "would rebuild nothing, since enable_rereplication is off"),
      ...(doubts.length > 0 ? [describeUnchecked(doubts)] : []),
    ];
    if (faults.length === 0) return { ...report, provisos };
    return {
      ...report,
      status: stoppedNow.length > 0 || report.status === "impossible" ? "impossible" : "partial",
      code: service.length > 0 ? "noMajority" : (servers.flatMap((loss) => loss.stranded)[0]?.code ?? "unchecked"),
      reason: `${goesOn ? "service goes on, but " : ""}${faults.join("; ")}`,
      unchecked: doubts,
    };
  }
}
