import type { ReactNode } from "react";
import type { PlanPage } from "../../../../src/planner/report/page.js";
import { capitalised, dayAndTime } from "../../ui/format.js";
import { Brand } from "../../ui/icon.js";
import { Card, Page } from "../../ui/layout.js";
import { PlanView } from "./plan-view.js";

export function SavedPlan({ page }: { page: PlanPage }): ReactNode {
  const { report, source, madeAt, notes, script } = page;
  return (
    <main className="page">
      <Page
        title={`${capitalised(report.goal)} ${report.goal === "failover" ? "check" : "plan"}`}
        lead={`For ${source}, on ${dayAndTime(madeAt)}. Making it changed nothing.`}
        actions={<Brand />}
      >
        <PlanView picture={page} />
        {notes.map(({ title, lines }) => (
          <Card key={title} title={title}>
            <div className="card-body notes">
              {lines.map((line) => (
                <p key={line} className={line.startsWith(" ") ? "point" : ""}>
                  {line}
                </p>
              ))}
            </div>
          </Card>
        ))}
        {script && (
          <Card title="Statements" note="Review them before you run them.">
            <pre className="output">{script}</pre>
          </Card>
        )}
      </Page>
    </main>
  );
}
