import { OperationError } from "../../model/errors.js";
import type { TokenRecord } from "../core/tokens/token-record.js";

export const DENIAL_STATUSES = { unauthorized: 401, forbidden: 403, too_many_failures: 429 } as const;

/** A request that is turned away for its token. Unlike a refusal, it is not stored: it must cost the cluster nothing. */
export class Denied extends OperationError {
  constructor(
    readonly code: keyof typeof DENIAL_STATUSES,
    message: string,
  ) {
    super(message);
  }
}

export function forbidden({ name, scope }: TokenRecord, deed: string): Denied {
  return new Denied("forbidden", `the token ${name}, of scope ${scope}, may not ${deed}`);
}
