// What the benchmarks of the root service share: printing a figure beside its target, and reading `--only`.

type Target = { atLeast: number } | { under: number } | { atMost: number };

function verdict(value: number, target: Target) {
  if ("atLeast" in target) return [`at least ${target.atLeast}`, value >= target.atLeast];
  return "under" in target
    ? [`under ${target.under}`, value < target.under]
    : [`at most ${target.atMost}`, value <= target.atMost];
}

export function show(what: string, value: number, target?: Target) {
  const [goal, isMet] = target ? verdict(value, target) : [];
  const figure = value.toFixed(value < 20 && !Number.isInteger(value) ? 2 : 0);
  console.log(`  ${what.padEnd(62)} ${figure.padStart(7)}${goal ? `   ${goal}: ${isMet ? "met" : "MISSED"}` : ""}`);
}

export function percentile(values: readonly number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

/** For each list of choices, those that `only` names, or all of them if it names none. */
export function chosenBy(only: string | undefined, ...lists: (readonly string[])[]) {
  const [named, known] = [only?.split(",") ?? [], lists.flat()];
  const unknown = named.filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    console.error(`error: --only has no ${unknown.join(", ")}; it takes ${known.join(", ")}`);
    process.exit(2);
  }
  return lists.map((all) =>
    all.some((name) => named.includes(name)) ? all.filter((name) => named.includes(name)) : all,
  );
}
