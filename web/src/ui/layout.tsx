import { type ReactNode, useId } from "react";

interface PageProps {
  readonly title: string;
  /** The page that this one belongs under. */
  readonly parent?: ReactNode;
  readonly badge?: ReactNode;
  readonly lead?: ReactNode;
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

export function Page({ title, parent, badge, lead, actions, children }: PageProps): ReactNode {
  return (
    <>
      <title>{`${title} · Ballast`}</title>
      <div className="page-head">
        <div>
          {parent && <p className="parent">{parent}</p>}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {lead && <p className="lead">{lead}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </>
  );
}

interface CardProps {
  readonly title: string;
  readonly note?: ReactNode;
  readonly aside?: ReactNode;
  readonly children: ReactNode;
}

export function Card({ title, note, aside, children }: CardProps): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <div>
          <h2 id={id}>{title}</h2>
          {note && <p className="muted">{note}</p>}
        </div>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Figures({ children }: { children: ReactNode }): ReactNode {
  return <dl className="figures">{children}</dl>;
}

export function Figure({ label, note, children }: { label: string; note?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt>{label}</dt>
      <dd className="figure">{children}</dd>
      {note && <dd className="muted small">{note}</dd>}
    </div>
  );
}

/** Rows with no value are left out. */
export function Facts({ rows }: { rows: Readonly<Record<string, ReactNode>> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(rows)
        .filter(([, value]) => value !== undefined && value !== null && value !== false)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
