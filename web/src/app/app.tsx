import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Router } from "wouter";
import { useHashLocation } from "wouter/use-hash-location";
import { hasCode } from "../api/call.js";
import { CallerContext } from "../api/caller.js";
import { useLive } from "../api/hooks.js";
import { useToken } from "../api/token.js";
import { Loaded } from "../ui/loaded.js";
import { Shell } from "./shell.js";
import { canUseConsole, SignIn, useSignInLink } from "./sign-in.js";

function newClient(): QueryClient {
  // The browser's idea of being offline says nothing about a root service on this machine.
  const always = { networkMode: "always", retry: false } as const;
  return new QueryClient({ defaultOptions: { queries: always, mutations: always } });
}

/** The token is asked about for as long as the tab is open, so that one which is revoked leaves nothing on screen. */
function Session(): ReactNode {
  const caller = useLive("token", {});
  if (hasCode(caller.error, "unauthorized") || (caller.data && !canUseConsole(caller.data)))
    return <SignIn problem="Your sign-in has expired or was revoked." />;
  return (
    <Loaded query={caller}>
      {(known) => (
        <CallerContext value={known}>
          <Router hook={useHashLocation}>
            <Shell caller={known} />
          </Router>
        </CallerContext>
      )}
    </Loaded>
  );
}

/** Each token has a cache of its own. */
function SignedIn(): ReactNode {
  const [client] = useState(newClient);
  return (
    <QueryClientProvider client={client}>
      <Session />
    </QueryClientProvider>
  );
}

export function App(): ReactNode {
  const token = useToken();
  const link = useSignInLink();
  if (link.pending) return null;
  return token === null ? <SignIn problem={link.problem} /> : <SignedIn key={token} />;
}
