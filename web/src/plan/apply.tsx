import type { ReactNode } from "react";
import { costOf, costWarnings } from "../../../src/model/move-costs.js";
import { tasksAtStake } from "../../../src/model/tasks-at-stake.js";
import { counted } from "../../../src/model/text.js";
import { call } from "../api/call.js";
import { useRights } from "../api/caller.js";
import { useCommand, useLive } from "../api/hooks.js";
import { clockTime } from "../ui/format.js";
import { Failure } from "../ui/loaded.js";
import { NoticeList } from "../ui/notice.js";
import type { Preview, Question } from "./question.js";
import { DrainProgress, PlanProgress } from "./running.js";
import { PlanView } from "./view/plan-view.js";

function labelOf({ plan }: Preview, question: Question): string | undefined {
  if (!plan) return undefined;
  if (question.goal === "drain")
    return plan.status === "done" ? `Drain ${counted(question.servers.length, "server")}` : "Drain what can move";
  return plan.moves.length > 0 ? `Apply ${counted(plan.moves.length, "move")}` : undefined;
}

/** A drain also closes its servers, so the root service plans it for itself. Any other plan runs exactly as shown. */
async function apply({ plan }: Preview, question: Question): Promise<number[]> {
  if (question.goal === "drain")
    await call("drain", { servers: [...question.servers], partial: plan?.status !== "done" });
  else if (plan) return (await call("applyPlan", { plan })).plans.map(({ id }) => id);
  return [];
}

function TasksAtStake({ moves }: { moves: NonNullable<Preview["plan"]>["moves"] }): ReactNode {
  const running = useLive("tasks", { state: "running", limit: 10_000 }).data?.tasks ?? [];
  const parameters = useLive("parameters", {}).data?.parameters;
  return (
    parameters && <NoticeList tone="warn" title="Running tasks" lines={tasksAtStake(moves, running, parameters)} />
  );
}

export function Applicable({
  preview,
  question,
  madeAt,
}: {
  preview: Preview;
  question: Question;
  madeAt: number;
}): ReactNode {
  const { mutate, data: planIds, error, isPending } = useCommand(() => apply(preview, question));
  const label = useRights().isAdmin && labelOf(preview, question);
  const moving = new Set(preview.plan?.moves.map(({ unit }) => unit));
  const costs = useLive("status", {})
    .data?.units.filter(({ id }) => moving.has(id))
    .map(costOf);
  const { report } = preview;
  if (planIds && question.goal === "drain") return <DrainProgress addresses={question.servers} />;
  if (planIds) return planIds.map((id) => <PlanProgress key={id} id={id} />);
  const action = (
    <div className="row">
      <span className="muted small">As of {clockTime(madeAt)}</span>
      {label && (
        <button
          type="button"
          className="button primary"
          aria-disabled={isPending}
          onClick={() => isPending || mutate()}
        >
          {label}
        </button>
      )}
    </div>
  );
  return (
    <>
      <Failure error={error} />
      {preview.plan && question.goal !== "balance" && <TasksAtStake moves={preview.plan.moves} />}
      <NoticeList tone="warn" title="Long pauses" lines={costWarnings(costs ?? [])} />
      <PlanView
        picture={report.goal === "failover" ? preview : { ...preview, report: { ...report, costs } }}
        action={action}
      />
    </>
  );
}
