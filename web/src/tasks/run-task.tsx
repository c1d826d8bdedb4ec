import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import type { StatusView } from "../../../src/protocol/api/views.js";
import { call } from "../api/call.js";
import { useRights } from "../api/caller.js";
import { useCommand } from "../api/hooks.js";
import { wordsOf } from "../ui/command-text.js";
import { DialogButton } from "../ui/dialog.js";
import { CommandField, Field, Form, Submit } from "../ui/fields.js";
import { Failure } from "../ui/loaded.js";

interface RunTaskProps {
  readonly status: StatusView;
  readonly tenant?: string;
}

function TaskForm({ status: { tenants }, tenant: given }: RunTaskProps): ReactNode {
  const [, navigate] = useLocation();
  const names = tenants.map(({ name }) => name);
  const [tenant, setTenant] = useState(given ?? (names.length === 1 ? names.join() : ""));
  const [command, setCommand] = useState("");
  const [memory, setMemory] = useState("");
  const { mutate, error, isPending } = useCommand(async () => {
    const { id } = await call("submitTask", {
      tenant: tenant.trim(),
      command: wordsOf(command),
      memory: memory.trim() || undefined,
    });
    navigate(`/tasks/${id}`);
  });
  return (
    <Form className="stack" onSubmit={() => isPending || mutate()}>
      <CommandField
        label="Command"
        hint="No shell runs it. For pipes and variables, write sh -c '…'."
        value={command}
        onChange={setCommand}
      />
      <div className="fields">
        <Field label="Tenant" required suggestions={names} value={tenant} onChange={setTenant} />
        <Field label="Memory" placeholder="the smallest grant" value={memory} onChange={setMemory} />
      </div>
      <Failure error={error} />
      <Submit busy={isPending}>Run</Submit>
    </Form>
  );
}

export function RunTaskButton(props: RunTaskProps): ReactNode {
  if (!useRights().runsWork) return null;
  return (
    <DialogButton label="Run a task" title="Run a task" className={props.tenant ? "" : "primary"}>
      {() => <TaskForm {...props} />}
    </DialogButton>
  );
}
