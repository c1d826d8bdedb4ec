import { type ReactNode, useState } from "react";
import type { StatusView } from "../../../src/protocol/api/views.js";
import { useLive } from "../api/hooks.js";
import { SearchBox } from "../ui/fields.js";
import { matches } from "../ui/format.js";
import { Page } from "../ui/layout.js";
import { Loaded } from "../ui/loaded.js";
import { Empty } from "../ui/notice.js";
import { RunTaskButton } from "./run-task.js";
import { TaskCards } from "./task-cards.js";

export function TasksPage({ status }: { status: StatusView }): ReactNode {
  const [search, setSearch] = useState("");
  const actions = (
    <>
      <SearchBox label="Tenant, command or server" value={search} onChange={setSearch} />
      <RunTaskButton status={status} />
    </>
  );
  return (
    <Page title="Tasks" actions={actions}>
      <Loaded query={useLive("tasks", {})}>
        {({ tasks }) => {
          const found = tasks.filter(({ id, tenant, server, command }) =>
            matches(search, id, tenant, server, ...command),
          );
          if (found.length > 0) return <TaskCards tasks={found} now={status.at} />;
          return (
            <div className="card">
              <Empty title={tasks.length > 0 ? "No task matches" : "No task has run yet"}>
                A task is a command that runs in a tenant's spare memory. <code>ballast run</code> starts one too.
              </Empty>
            </div>
          );
        }}
      </Loaded>
    </Page>
  );
}
