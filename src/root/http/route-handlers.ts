import type { RouteName } from "../../protocol/api/paths.js";
import type { RouteInput, RouteOutput } from "../../protocol/api/routes.js";
import type { CommandOptions } from "../core/root.js";
import type { TokenRecord } from "../core/tokens/token-record.js";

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
