// `--html`: the console's plan view, with its script, style and data in one file.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import type { Survey } from "../../advisors/oceanbase/survey.js";
import { joinAddress } from "../../model/address.js";
import { PLAN_PAGE_DATA_ID, type PlanPage } from "../../planner/report/page.js";
import { surveyLines } from "../oceanbase/render-survey.js";
import type { Target } from "../oceanbase/url.js";
import { printProgress } from "../output.js";
import { writeOutFile } from "./out-files.js";

const BUILT_PAGE = new URL("../../../dist/console/plan-page/", import.meta.url);

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

export function sourceOf(files: readonly string[], from: Target | undefined): string {
  if (from) return joinAddress(from.host, from.port);
  return files.map((file) => (file === "-" ? "standard input" : basename(file))).join(", ") || "the live cluster";
}

export function oceanBaseNotes(survey: Survey | undefined, advice: readonly string[]): PlanPage["notes"] {
  if (!survey) return [];
  return [
    { title: "On OceanBase", lines: advice },
    { title: "What was read", lines: surveyLines(survey) },
  ].filter(({ lines }) => lines.length > 0);
}

export async function writePlanPage(path: string, content: Omit<PlanPage, "madeAt">): Promise<void> {
  const built = (name: string): Promise<string> => readFile(new URL(name, BUILT_PAGE), "utf8");
  const [script, style] = await Promise.all([built("page.js"), built("page.css")]);
  const page: PlanPage = { ...content, madeAt: Date.now() };
  const policy = `default-src 'none'; script-src ${hashSource(script)}; style-src ${hashSource(style)}; font-src data:; base-uri 'none'; form-action 'none'`;
  const html = `<!doctype html>
<!-- Holds React and Remeda (MIT), and the Inter font (SIL OFL 1.1). Their notices are in licenses.md of the Ballast console. -->
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ballast: plan ${page.report.goal}</title>
<style>${style}</style>
<body>
<noscript>This page draws the plan with JavaScript. It fetches nothing.</noscript>
<div id="root"></div>
<script type="application/json" id="${PLAN_PAGE_DATA_ID}">${JSON.stringify(page).replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
</body>
</html>
`;
  await writeOutFile("--html", path, html);
  printProgress(`wrote ${path}`);
}
