import { createContext, useContext } from "react";
import type { RouteOutput } from "../../../src/protocol/api/routes.js";

export type Caller = RouteOutput<"token">;

export const CallerContext = createContext<Caller | undefined>(undefined);

/** Which controls to show. The root service enforces the same by itself. */
interface Rights {
  readonly isAdmin: boolean;
  readonly runsWork: boolean;
  readonly seesFleet: boolean;
}

export function useRights(): Rights {
  const scope = useContext(CallerContext)?.scope;
  return {
    isAdmin: scope === "admin",
    runsWork: scope === "admin" || scope === "tenant",
    seesFleet: scope === "admin" || scope === "read",
  };
}
