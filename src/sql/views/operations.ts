import type { OperationRecord } from "../../root/core/operations/record.js";
import { waitingFor } from "../../root/views/operations.js";
import { INTEGER, TEXT, TIMESTAMP } from "../results.js";
import { defineView } from "./view.js";

/** OceanBase has no such view. */
export const BALLAST_OPERATIONS = defineView<OperationRecord & { awaited: string | undefined }>(
  "BALLAST_OPERATIONS",
  {
    reads: (state) => [state.operations, state.cluster],
    subjects: (state) =>
      state.operations.all().map((operation) => ({ awaited: waitingFor(state, operation), ...operation })),
  },
  {
    OPERATION_ID: [INTEGER, ({ id }) => id],
    KIND: [TEXT, ({ kind }) => kind],
    TARGET: [TEXT, ({ target }) => target],
    STATE: [TEXT, ({ state }) => state],
    TOKEN_NAME: [TEXT, ({ by }) => by],
    TENANT_ID: [INTEGER, ({ tenantId }) => tenantId],
    START_TIME: [TIMESTAMP, ({ startedAt }) => startedAt],
    END_TIME: [TIMESTAMP, ({ endedAt }) => endedAt],
    WAITING_FOR: [TEXT, ({ awaited }) => awaited],
    RESULT: [TEXT, ({ result }) => result],
    PROBLEMS: [TEXT, ({ problems }) => problems.join("\n") || undefined],
    WARNINGS: [TEXT, ({ warnings }) => warnings.join("\n") || undefined],
  },
);
