import { OperationError } from "../model/errors.js";

/** The root service could not be reached, or could not save. Asking again later may work. */
export class Unreachable extends OperationError {}

/** This root service does not lead. `leader` is the URL of the one that does, if it knows of one. */
export class NotLeader extends Unreachable {
  constructor(
    message: string,
    readonly leader: string | undefined,
  ) {
    super(message);
  }
}

/** The token is wrong, has expired or was revoked. */
export class Unauthorized extends OperationError {}
