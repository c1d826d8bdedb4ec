import { describeSkipped } from "../../advisors/oceanbase/skipped.js";
import type { Survey } from "../../advisors/oceanbase/survey.js";
import { counted } from "../../model/text.js";

/** Which columns were counted and which tables were not, what was assumed, and the queries that would replace the assumptions. */
export function surveyLines({
  counted: tables,
  assumed,
  skipped,
}: Pick<Survey, "counted" | "assumed" | "skipped">): string[] {
  const queries = [...new Set(assumed.flatMap(({ query }) => query ?? []))];
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];
  return [
    ...section(
      "Counted:",
      tables.map(
        ({ view, place, rows, columns }) =>
          `${view}, ${counted(rows, "row")}${place === view ? "" : ` at ${place}`}: ${columns.join(", ")}`,
      ),
    ),
    ...section("Not counted:", skipped.map(describeSkipped)),
    ...section(
      "Assumed:",
      assumed.map(({ message }) => message),
    ),
    ...section("To assume less, add the output of:", queries),
  ];
}
