import { type ReactNode, useState } from "react";
import { groupBy } from "remeda";
import type { ParameterView } from "../../../src/protocol/api/views.js";
import { call } from "../api/call.js";
import { useRights } from "../api/caller.js";
import { useCommand, useLive } from "../api/hooks.js";
import { DialogButton } from "../ui/dialog.js";
import { Field, Form, SearchBox, Submit } from "../ui/fields.js";
import { matches } from "../ui/format.js";
import { Card, Page } from "../ui/layout.js";
import { Failure, Loaded } from "../ui/loaded.js";
import { Empty } from "../ui/notice.js";
import { type Column, Table } from "../ui/table.js";

function topicOf({ name }: ParameterView): string {
  if (name.includes("balance")) return "Balancing";
  if (name.includes("migration")) return "Moves";
  return /^(task|heap)_/.test(name) ? "Tasks" : "Servers and data";
}

function ParameterForm({ parameter, onSaved }: { parameter: ParameterView; onSaved(): void }): ReactNode {
  const [value, setValue] = useState(parameter.value);
  const { mutate, error, isPending } = useCommand(() => call("setParameters", { values: { [parameter.name]: value } }));
  return (
    <Form className="stack" onSubmit={() => isPending || mutate(undefined, { onSuccess: onSaved })}>
      <p className="muted">{parameter.about}</p>
      <Field
        label="Value"
        className="mono"
        hint={`The default is ${parameter.default}.`}
        required
        value={value}
        onChange={setValue}
      />
      <Failure error={error} />
      <Submit busy={isPending}>Set</Submit>
    </Form>
  );
}

const COLUMNS: Column<ParameterView>[] = [
  {
    title: "Parameter",
    cell: ({ name, about }) => (
      <>
        <code className="name">{name}</code>
        <p className="muted">{about}</p>
      </>
    ),
    fills: true,
  },
  {
    title: "Value",
    cell: (row) => <code className={row.value === row.default ? "" : "changed"}>{row.value}</code>,
    className: "value",
  },
  { title: "Default", cell: (row) => <code className="muted">{row.default}</code>, className: "value" },
];

const CHANGE: Column<ParameterView> = {
  title: "Action",
  cell: (parameter) => (
    <DialogButton label="Change" title={parameter.name} className="small">
      {(close) => <ParameterForm parameter={parameter} onSaved={close} />}
    </DialogButton>
  ),
  className: "action",
};

export function ParametersPage(): ReactNode {
  const [search, setSearch] = useState("");
  const columns = useRights().isAdmin ? [...COLUMNS, CHANGE] : COLUMNS;
  return (
    <Page
      title="Parameters"
      lead="For the whole cluster. A tenant may have task parameters of its own."
      actions={<SearchBox label="Find a parameter" value={search} onChange={setSearch} />}
    >
      <Loaded query={useLive("parameters", {})}>
        {({ parameters }) => {
          const found = parameters.filter(({ name, about }) => matches(search, name, about));
          if (found.length === 0)
            return (
              <div className="card">
                <Empty title="No parameter matches" />
              </div>
            );
          return Object.entries(groupBy(found, topicOf)).map(([topic, rows]) => (
            <Card key={topic} title={topic}>
              <Table label={topic} rows={rows} columns={columns} rowKey={({ name }) => name} />
            </Card>
          ));
        }}
      </Loaded>
    </Page>
  );
}
