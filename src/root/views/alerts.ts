// What is wrong just now. Each alert has a key that stays the same while it lasts, though its words may change.
import { sortBy, sumBy } from "remeda";
import { diskStandingOf } from "../../model/disk.js";
import { BYTES_PER_MB, formatBytes, formatSize } from "../../model/quantities.js";
import type { ServerView, TenantView, UnitView } from "../../protocol/api/views.js";
import { freshestStandby, homeOf, homeServerOf } from "../core/copies/look-up.js";
import { jobAlerts } from "../core/jobs/alerts.js";
import { describeWaysBack, protectionAlerts } from "../core/protection/alerts.js";
import { lastSnapshotOf } from "../core/protection/snapshots.js";
import { describeRecovery } from "../core/recovery/hearing.js";
import { keyFault } from "../core/secrets/keyring.js";
import { spareDiskMb } from "../core/state/ledger.js";
import { aboutUnit, isAlive, keepsData, tenantOf, unitLabel } from "../core/state/look-up.js";
import type { AlertRecord, UnitRecord } from "../core/state/records.js";
import type { RootState } from "../core/state/state.js";
import { diskMbOf } from "../core/usage/timeline.js";

const LARGEST_NAMED = 3;

export type Alert = Pick<AlertRecord, "key" | "message" | "tenant" | "unit" | "server">;
type Condition = Pick<UnitView, "state" | "detail">;
type Found = readonly [kind: string, message: string | undefined | false];

function keyed(subject: string | number, found: readonly Found[], about: () => Partial<Alert> = () => ({})): Alert[] {
  return found.flatMap(([kind, message]) => (message ? [{ key: `${kind} ${subject}`, message, ...about() }] : []));
}

export function clusterAlerts(state: RootState): Alert[] {
  return keyed("cluster", [
    ["recovery", describeRecovery(state)],
    ["secrets_key", keyFault(state)],
    ["mass_silence", state.massSilence && "most servers are silent, so none is called lost and nothing is replaced"],
    [
      "webhook",
      state.settings.alert_webhook &&
        state.webhookFault &&
        `alerts are not reaching alert_webhook: ${state.webhookFault}`,
    ],
  ]);
}

export function tenantAlerts(state: RootState, { id, name, rollout }: TenantView): Alert[] {
  const message = rollout?.halted && `the roll-out of ${name} has halted: ${rollout.halted}`;
  const about = (): Partial<Alert> => ({ tenant: name });
  return [
    ...keyed(name, [["rollout_halted", message]], about),
    ...jobAlerts(state, id).flatMap((job) => keyed(`${name} ${job.subject}`, [[job.kind, job.message]], about)),
  ];
}

function describeLowDisk(state: RootState, { address, freeDiskMb = 0 }: ServerView): string {
  const { usage } = state.presenceOf(address);
  const users = Object.entries(usage?.units ?? {}).map(([id, { logMb = 0 }]) => {
    const unit = state.units.find(Number(id));
    return { name: unit ? unitLabel(state, unit) : `unit ${id}`, sizeMb: diskMbOf(usage, Number(id)) + logMb };
  });
  const trashMb = sumBy(state.servers.get(address).trash, ({ sizeBytes = 0 }) => sizeBytes) / BYTES_PER_MB;
  const largest = sortBy([...users, { name: "the trash", sizeMb: trashMb }], ({ sizeMb }) => -sizeMb)
    .slice(0, LARGEST_NAMED)
    .filter(({ sizeMb }) => sizeMb > 0)
    .map(({ name, sizeMb }) => `${name} (${formatBytes(sizeMb * BYTES_PER_MB)})`);
  const blame = largest.length > 0 ? `the largest users are ${largest.join(", ")}` : "Ballast's units use none of it";
  return `${address} has only ${formatBytes(freeDiskMb * BYTES_PER_MB)} of disk free, and takes no more data; ${blame}`;
}

export function serverAlerts(state: RootState, server: ServerView): Alert[] {
  const { address, status, detail } = server;
  const { filesFault, gatewayFault } = state.servers.get(address).node;
  const isOver = server.reservedMb > server.memoryMb || server.reservedCpu > server.cpu;
  const down = server.systemServices.filter((service) => service.state === "alarm");
  const found: Found[] = [
    [`server_${status}`, ["inactive", "lost", "blocked"].includes(status) && `${address} is ${status}: ${detail}`],
    ["files", filesFault && `${address} ${filesFault}`],
    ["gateway", gatewayFault && `the gateway on ${address} ${gatewayFault}`],
    ["over_capacity", isOver && `${address} holds more than its capacity`],
    ["disk_low", isAlive(state, address) && spareDiskMb(state, address) <= 0 && describeLowDisk(state, server)],
    ...down.map(
      ({ name, detail: why }): Found => [
        `system_service ${name}`,
        `system service ${name} on ${address} is down: ${why}`,
      ],
    ),
  ];
  return keyed(address, found, () => ({ server: address }));
}

/** They are one alert, since a restart takes a unit from each of these states to the next. */
function ailmentOf(state: RootState, unit: UnitRecord, { state: word, detail }: Condition): string | undefined {
  const { health, sickness } = unit;
  if (word === "failing") return `is failing: ${detail}`;
  if (
    !(sickness ?? health?.crashLoop ?? word === "unreachable") ||
    homeServerOf(state, unit).liveness !== "alive" ||
    unit.stopped
  )
    return undefined;
  if (health?.state === "unreachable") return `is ${word}: ${detail}`;
  if (sickness)
    return health?.healthy === false ? `is unhealthy: ${detail}` : "was unhealthy, and has yet to pass its check";
  return health?.crashLoop && `keeps failing: ${health.crashLoop}`;
}

function dataTrouble(state: RootState, unit: UnitRecord, { state: word }: Condition): string | undefined {
  if (word !== "unreachable" && word !== "dataMissing") return undefined;
  const { liveness } = homeServerOf(state, unit);
  // With a way back at hand, it is not left unsaid until the server is called lost.
  if (
    word === "unreachable" &&
    liveness === "inactive" &&
    (freshestStandby(state, unit.id) ?? lastSnapshotOf(state, unit))
  )
    return `${unitLabel(state, unit)} is out of reach; once ${homeOf(state, unit)} is known to be off, ${describeWaysBack(state, unit)}`;
  const isWaiting = word === "unreachable" && keepsData(state, unit) && liveness === "lost";
  if (!isWaiting && word !== "dataMissing") return undefined;
  const [label, where] = [unitLabel(state, unit), `${homeOf(state, unit)}; ${describeWaysBack(state, unit)}`];
  return isWaiting
    ? `${label} is down, waiting for its data on ${where}`
    : `the data of ${label} is missing on ${where}`;
}

function diskTrouble(state: RootState, unit: UnitRecord): string | undefined {
  const maxDiskMb = tenantOf(state, unit)?.settings.maxDiskMb;
  if (maxDiskMb === undefined) return undefined;
  const usedMb = diskMbOf(state.presenceOf(homeOf(state, unit)).usage, unit.id);
  if (diskStandingOf(usedMb, maxDiskMb) !== "over") return undefined;
  return `${unitLabel(state, unit)} takes ${formatSize(usedMb)} of disk, and its maxDisk is ${formatSize(maxDiskMb)}; raise that, or delete data`;
}

export function unitAlerts(state: RootState, unit: UnitRecord, condition: Condition): Alert[] {
  const ailment = ailmentOf(state, unit, condition);
  const data = dataTrouble(state, unit, condition);
  const disk = diskTrouble(state, unit);
  const ofProtection = protectionAlerts(state, unit);
  // Every status asks this of every unit, and nearly all are well.
  if (!(ailment || data || disk || ofProtection.length > 0)) return [];
  const found: Found[] = [
    ["unit_failing", ailment && `${unitLabel(state, unit)} ${ailment}`],
    ["data_missing", data],
    ["max_disk", disk],
    ...ofProtection,
  ];
  return keyed(unit.id, found, () => aboutUnit(state, unit));
}
