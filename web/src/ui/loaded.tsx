import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { NotLeader, Unreachable } from "../../../src/client/errors.js";
import { Refused } from "../../../src/model/refused.js";
import { Page } from "./layout.js";
import { Empty, Message, Notice } from "./notice.js";
import { RefusalDetail } from "./refusal.js";

export function Loading({ children = "Loading…" }: { children?: ReactNode }): ReactNode {
  return (
    <div className="empty loading" role="status">
      <span className="spinner" />
      {children}
    </div>
  );
}

/** A token never follows by itself: the console there asks for its own. */
export function LeaderLink({ error }: { error: Error | null }): ReactNode {
  const leader = error instanceof NotLeader ? error.leader : undefined;
  if (leader === undefined || !/^https?:\/\//.test(leader)) return null;
  return (
    <p>
      <a href={`${leader}/${location.hash}`}>Open the console on the leader</a>, and sign in there.
    </p>
  );
}

export function Failure({ error }: { error: Error | null }): ReactNode {
  if (!error) return null;
  return (
    <div className="failure">
      <Notice tone="bad">
        <p className="lines">
          <Message text={error.message} />
        </p>
        <LeaderLink error={error} />
      </Notice>
      {error instanceof Refused && error.refusal && <RefusalDetail refusal={error.refusal} />}
    </div>
  );
}

/** While the root service is away the last answer stays, under the shell's warning. Any other failure replaces it. */
export function Loaded<Data>({
  query: { data, error },
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  if (data !== undefined && (!error || error instanceof Unreachable)) return children(data);
  return error ? <Failure error={error} /> : <Loading />;
}

export function Missing({ what }: { what: string }): ReactNode {
  return (
    <Page title="Not found">
      <div className="card">
        <Empty title={`There is no ${what}`}>
          It may have been removed. <a href="#/timeline">The timeline</a> would say so.
        </Empty>
      </div>
    </Page>
  );
}
