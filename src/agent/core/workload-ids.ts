// A workload's id says what it is, which is all that an agent needs to adopt it.

export type WorkloadRole =
  | { readonly kind: "service"; readonly unitId: number; readonly revision: number }
  | { readonly kind: "task"; readonly taskId: number };

export function serviceWorkloadId(unitId: number, revision: number, unique: string): string {
  return `unit-${unitId}-${revision}-${unique}`;
}

export function taskWorkloadId(taskId: number): string {
  return `task-${taskId}`;
}

/** Nothing for a system service or a short-lived helper. */
export function roleOf(workloadId: string): WorkloadRole | undefined {
  const [kind, id, revision] = workloadId.split("-");
  if (kind === "unit") return { kind: "service", unitId: Number(id), revision: Number(revision) };
  return kind === "task" ? { kind: "task", taskId: Number(id) } : undefined;
}
