import {
  keepPreviousData,
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import type { RouteName } from "../../../src/protocol/api/paths.js";
import type { RouteOutput, RouteRequest } from "../../../src/protocol/api/routes.js";
import type { StatusView } from "../../../src/protocol/api/views.js";
import { call } from "./call.js";

export const POLL_MS = 2000;
/** For this long, going back to a page shows it at once. */
const KEPT_MS = 30_000;

interface LiveOptions {
  readonly enabled?: boolean;
  /** Shows the answer to the input before, until the new one arrives. */
  readonly smooth?: boolean;
  /** Reads it anew each time that it comes on screen, and no more. */
  readonly once?: boolean;
}

/** A read that is repeated for as long as it is on screen. After a failure it keeps its last answer. */
export function useLive<Name extends RouteName>(
  name: Name,
  input: RouteRequest<Name>,
  { enabled = true, smooth = false, once = false }: LiveOptions = {},
): UseQueryResult<RouteOutput<Name>> {
  return useQuery({
    queryKey: ["live", name, input],
    queryFn: () => call(name, input),
    refetchInterval: ({ state }) => (once && state.data ? false : POLL_MS),
    gcTime: once ? 0 : KEPT_MS,
    placeholderData: smooth ? keepPreviousData : undefined,
    enabled,
  });
}

/** All but the units, which each page asks for as it shows them. */
export function useStatus(): UseQueryResult<StatusView> {
  return useLive("status", { limit: 0 });
}

/** Whatever is on screen is read again as soon as the command has ended. */
export function useCommand<Result, Input = void>(
  run: (input: Input) => Promise<Result>,
): UseMutationResult<Result, Error, Input> {
  const client = useQueryClient();
  return useMutation({ mutationFn: run, onSettled: () => client.invalidateQueries({ queryKey: ["live"] }) });
}
