import type { RouteName } from "../../protocol/paths.js";
import type { RouteInput, RouteOutput } from "../../protocol/routes.js";
import type { CommandOptions } from "../../root/root.js";
import type { TokenRecord } from "../../root/tokens/token-record.js";

/** Where a request comes from. */
export interface Origin {
  readonly address: string;
  /** Not for a route that needs no token. */
  caller(): TokenRecord;
}

export type Handlers = {
  readonly [Name in RouteName]: (
    input: RouteInput<Name>,
    options: CommandOptions,
    origin: Origin,
  ) => Promise<RouteOutput<Name>>;
};
