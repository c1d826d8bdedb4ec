import { type ReactNode, useContext } from "react";
import { CallerContext, useRights } from "../api/caller.js";
import { NOTHING } from "./format.js";

/** Plain text in a saved file, which has no other pages. */
function PageLink({ to, children }: { to: string; children: ReactNode }): ReactNode {
  return useContext(CallerContext) ? (
    <a className="name" href={`#${to}`}>
      {children}
    </a>
  ) : (
    <span className="name">{children}</span>
  );
}

export function ServerLink({ address }: { address: string | undefined }): ReactNode {
  const { seesFleet } = useRights();
  if (address === undefined) return NOTHING;
  return seesFleet ? (
    <PageLink to={`/servers/${address}`}>{address}</PageLink>
  ) : (
    <span className="name">{address}</span>
  );
}

export function TenantLink({ name }: { name: string | null | undefined }): ReactNode {
  return name ? <PageLink to={`/tenants/${name}`}>{name}</PageLink> : NOTHING;
}

export function UnitLink({ id, children }: { id: number | undefined; children?: ReactNode }): ReactNode {
  return id === undefined ? NOTHING : <PageLink to={`/units/${id}`}>{children ?? id}</PageLink>;
}

export function TaskLink({ id, children }: { id: number; children?: ReactNode }): ReactNode {
  return <PageLink to={`/tasks/${id}`}>{children ?? id}</PageLink>;
}
