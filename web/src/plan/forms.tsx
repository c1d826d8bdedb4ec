// One form for each question. What is typed is read by the parsers that read the CLI's flags.
import { type ReactNode, useState } from "react";
import { InputError, inputAt } from "../../../src/model/errors.js";
import { parseTolerance } from "../../../src/model/plan.js";
import { parsePositiveMilliCpu, parsePositiveSizeMb, parseWholeNumber } from "../../../src/model/quantities.js";
import type { StatusView } from "../../../src/protocol/api/views.js";
import { Checks, Field, Form, SearchBox } from "../ui/fields.js";
import { grouped, matches } from "../ui/format.js";
import type { Question } from "./question.js";

const SERVERS_OFFERED = 14;
const MAX_NEW_UNITS = 1000;

export interface QuestionFormProps {
  readonly status: StatusView;
  /** The server or unit that the address names. */
  readonly subject: string | undefined;
  /** `read` throws if what was typed is unclear. */
  onAsk(read: () => Question): void;
}

function optional<Value>(label: string, text: string, parse: (text: string) => Value): Value | undefined {
  return text.trim() === "" ? undefined : inputAt(label, () => parse(text.trim()));
}

function Asking({
  verb = "Preview",
  onSubmit,
  children,
}: {
  verb?: string;
  onSubmit(): void;
  children?: ReactNode;
}): ReactNode {
  return (
    <Form className="question" onSubmit={onSubmit}>
      {children}
      <button type="submit" className="button">
        {verb}
      </button>
    </Form>
  );
}

export function BalanceForm({ status, onAsk }: QuestionFormProps): ReactNode {
  const [points, setPoints] = useState("");
  const read = (): Question => ({ goal: "balance", tolerancePercent: optional("Tolerance", points, parseTolerance) });
  return (
    <Asking onSubmit={() => onAsk(read)}>
      <Field
        label="Tolerance, in points"
        placeholder={String(status.zones[0]?.tolerancePercent)}
        value={points}
        onChange={setPoints}
      />
    </Asking>
  );
}

export function DrainForm({ status, subject, onAsk }: QuestionFormProps): ReactNode {
  const [servers, setServers] = useState(subject ? [subject] : []);
  const [search, setSearch] = useState("");
  const found = status.servers.filter(({ address, zone, labels }) => matches(search, address, zone, ...labels));
  const options = [...new Set([...found.slice(0, SERVERS_OFFERED).map(({ address }) => address), ...servers])];
  const read = (): Question => {
    if (servers.length === 0) throw new InputError("choose at least one server");
    return { goal: "drain", servers };
  };
  return (
    <Asking onSubmit={() => onAsk(read)}>
      {status.servers.length > SERVERS_OFFERED && (
        <SearchBox label={`Find among ${grouped(status.servers.length)} servers`} value={search} onChange={setSearch} />
      )}
      <Checks label="Servers to empty" options={options} chosen={servers} onChange={setServers} />
    </Asking>
  );
}

function roomQuestion(typed: Record<"tenant" | "zone" | "cpu" | "memory" | "units", string>): Question {
  const tenant = optional("Tenant", typed.tenant, String);
  const zone = optional("Zone", typed.zone, String);
  const cpu = optional("CPU", typed.cpu, parsePositiveMilliCpu);
  const memory = optional("Memory", typed.memory, parsePositiveSizeMb);
  const units = optional("Units in each zone", typed.units, (text) => parseWholeNumber(text, 1, MAX_NEW_UNITS));
  if (tenant !== undefined) {
    if ((cpu ?? memory ?? units) === undefined) throw new InputError("say what grows: CPU, memory or units");
    return { goal: "grow", zone, tenant, cpu, memory, units };
  }
  if (cpu === undefined || memory === undefined)
    throw new InputError("give a new unit's CPU and memory, or a tenant to grow");
  return { goal: "room", zone, cpu, memory, units };
}

export function RoomForm({ status, onAsk }: QuestionFormProps): ReactNode {
  const [typed, setTyped] = useState({ tenant: "", zone: "", cpu: "", memory: "", units: "" });
  const bind = (name: keyof typeof typed): { value: string; onChange(value: string): void } => ({
    value: typed[name],
    onChange: (value) => setTyped({ ...typed, [name]: value }),
  });
  const example = (text: string): string => (typed.tenant ? "as now" : text);
  return (
    <Asking onSubmit={() => onAsk(() => roomQuestion(typed))}>
      <Field label="CPU" placeholder={example("like 2")} {...bind("cpu")} />
      <Field label="Memory" placeholder={example("like 8G")} {...bind("memory")} />
      <Field label="Units in each zone" placeholder={example("1")} {...bind("units")} />
      <Field label="Zone" placeholder="all" suggestions={status.zones.map(({ zone }) => zone)} {...bind("zone")} />
      <Field
        label="Tenant to grow"
        placeholder="a new tenant"
        suggestions={status.tenants.map(({ name }) => name)}
        {...bind("tenant")}
      />
    </Asking>
  );
}

export function FailoverForm({ onAsk }: QuestionFormProps): ReactNode {
  return <Asking verb="Check again" onSubmit={() => onAsk(() => ({ goal: "failover" }))} />;
}

export function MoveForm({ subject = "", onAsk }: QuestionFormProps): ReactNode {
  const [id, setId] = useState(subject);
  const read = (): Question => ({ goal: "move", unit: inputAt("Unit", () => parseWholeNumber(id, 0, 2 ** 31)) });
  return (
    <Asking verb="See where it fits" onSubmit={() => onAsk(read)}>
      <Field label="Unit" placeholder="like 1001" inputMode="numeric" required value={id} onChange={setId} />
    </Asking>
  );
}
