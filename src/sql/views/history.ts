import { joinAddress } from "../../model/address.js";
import { isOver } from "../../model/migration.js";
import type { EventRecord, MigrationRecord } from "../../root/core/state/records.js";
import { INTEGER, TEXT, TIMESTAMP } from "../results.js";
import { addressColumns, yesNo } from "./shared.js";
import { type Columns, defineView } from "./view.js";

const RESULT_CODES: Record<string, number> = { done: 0, cancelled: -4072, failed: -4016 };
const END_OPERATIONS: Record<string, string> = { done: "commit", cancelled: "reverse", failed: "abort" };
const PAIRS = 6;

export const DBA_OB_UNIT_JOBS = defineView<{ move: MigrationRecord; root: string }>(
  "DBA_OB_UNIT_JOBS",
  {
    reads: (state) => [state.migrations],
    subjects: (state, { api }) =>
      state.migrations
        .all()
        .flatMap((move) => (move.cause === "manual" ? { move, root: joinAddress(api.host, api.port) } : [])),
  },
  {
    JOB_ID: [INTEGER, ({ move }) => move.id],
    JOB_TYPE: [TEXT, () => "MIGRATE_UNIT"],
    JOB_STATUS: [TEXT, ({ move }) => (move.abort ? "FAILED" : isOver(move.phase) ? "SUCCESS" : "INPROGRESS")],
    RESULT_CODE: [INTEGER, ({ move }) => RESULT_CODES[move.abort?.as ?? move.phase]],
    PROGRESS: [INTEGER, ({ move }) => (move.abort || isOver(move.phase) ? 100 : 0)],
    START_TIME: [TIMESTAMP, ({ move }) => move.history[0]?.at],
    MODIFY_TIME: [TIMESTAMP, ({ move }) => move.history.at(-1)?.at],
    TENANT_ID: [INTEGER, ({ move }) => move.tenantId],
    UNIT_ID: [INTEGER, ({ move }) => move.unitId],
    SQL_TEXT: [TEXT, () => null],
    EXTRA_INFO: [TEXT, ({ move }) => move.abort?.reason],
    ...addressColumns<{ root: string }>(({ root }) => root, "RS_"),
  },
);

interface Entry {
  readonly event: EventRecord;
  readonly move: MigrationRecord | undefined;
  readonly root: string;
  pairs?: [string, unknown][];
}

function pairsOf({ event, move }: Entry): [string, unknown][] {
  const quoted = (address: string | undefined): string | undefined => address && `"${address}"`;
  const values = move
    ? {
        unit_id: move.unitId,
        end_op: event.kind === "finish_migrate_unit" ? END_OPERATIONS[move.phase] : undefined,
        migrate_from_server: quoted(move.from),
        server: quoted(move.to),
        tenant_id: move.tenantId,
        manual_migrate: yesNo(move.cause === "manual"),
      }
    : { unit_id: event.unit, server: quoted(event.server), tenant_name: event.tenant, task_id: event.task };
  return Object.entries(values).filter(([, value]) => value !== undefined);
}

function pairColumns(position: number): Columns<Entry> {
  const part = (entry: Entry, half: 0 | 1): string => {
    entry.pairs ??= pairsOf(entry);
    return String(entry.pairs[position]?.[half] ?? "");
  };
  return {
    [`NAME${position + 1}`]: [TEXT, (entry) => part(entry, 0)],
    [`VALUE${position + 1}`]: [TEXT, (entry) => part(entry, 1)],
  };
}

function moduleOf({ kind }: EventRecord): string {
  const modules = { unit: /unit|pool/, server: /server/, zone: /zone/, balancer: /plan/ };
  return Object.entries(modules).find(([, pattern]) => pattern.test(kind))?.[0] ?? "root_service";
}

export const DBA_OB_ROOTSERVICE_EVENT_HISTORY = defineView<Entry>(
  "DBA_OB_ROOTSERVICE_EVENT_HISTORY",
  {
    reads: (state) => [state.events],
    subjects(state, { api }) {
      const root = joinAddress(api.host, api.port);
      return state.events.all().map((event) => ({ event, root, move: state.migrations.find(event.migration) }));
    },
  },
  {
    TIMESTAMP: [TIMESTAMP, ({ event }) => event.at],
    MODULE: [TEXT, ({ event }) => moduleOf(event)],
    EVENT: [TEXT, ({ event }) => event.kind],
    ...Object.assign({}, ...Array.from({ length: PAIRS }, (_, position) => pairColumns(position))),
    EXTRA_INFO: [TEXT, ({ event }: Entry) => event.message],
    ...addressColumns<Entry>(({ root }) => root, "RS_"),
    TOKEN_NAME: [TEXT, ({ event }: Entry) => event.by],
  } as Columns<Entry>,
);
