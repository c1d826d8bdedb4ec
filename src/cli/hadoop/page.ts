import { writeFileSync } from "node:fs";
import type { BudgetReport } from "../../advisors/hadoop/node-report.js";
import type { CheckReport } from "../../advisors/hadoop/yarn/check.js";
import { InputError } from "../../model/errors.js";
import { printable } from "../../model/text.js";
import { systemCause } from "../../platform/system-cause.js";
import { type Finding, placeText } from "../../warden/conf/finding.js";
import { printProgress } from "../output.js";
import { budgetRows } from "../render/budget.js";
import { type Bar, budgetBar, checkBars, realBar } from "./bars.js";
import { tally } from "./findings.js";
import { containerTable, gapsOf, queueTable, realColumns, settingTable, type Table } from "./tables.js";

const STYLE = `
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h2 { font-size: 1.1rem; margin-top: 2rem }
.bar { box-sizing: border-box; min-width: 0; overflow: hidden; border-radius: 3px; box-shadow: inset 0 0 0 1px #0003; font-size: 12px }
.bar > span { display: block; padding: 4px 5px; white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
.parts { display: flex; margin: 0 3px 3px } section > .bar { margin: .5rem 0 }
.whole { background: #eef1f5 } .service { background: #bcd3ee } .margin { background: #f3dfa6 } .jobs { background: #d5ecd9 }
.heap { background: #86c996 } .rest { background: #dde4ec } .lost { background: #f2b3aa } .free { background: #fff }
.scroll { overflow-x: auto } table { border-collapse: collapse; margin: 1rem 0; font-size: 13px }
th, td { padding: 3px 10px; border-bottom: 1px solid #dde; text-align: left } .right { text-align: right; font-variant-numeric: tabular-nums }
.finding { border-left: 4px solid #8a97a8; padding-left: .8rem; margin: 1rem 0; overflow-wrap: anywhere } .finding p { margin: .2rem 0 }
.error { border-color: #c0392b } .warning { border-color: #d99a00 } small { color: #566273 }
@media print { * { print-color-adjust: exact } }`;

function escaped(text: string | number): string {
  return printable(String(text)).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

function barHtml({ label, sizeMb, kind, parts = [] }: Bar): string {
  const text = escaped(`${label} ${sizeMb} MB`);
  const inner = parts
    .filter((part) => part.sizeMb > 0)
    .map(barHtml)
    .join("");
  return `<div class="bar ${kind}" style="flex:${sizeMb} 1 0" title="${text}"><span>${text}</span>${inner && `<div class="parts">${inner}</div>`}</div>`;
}

function tableHtml([headings, rows]: Table): string {
  const align = (column: number): string => (headings[column]?.startsWith(">") ? ' class="right"' : "");
  const head = headings
    .map((heading, column) => `<th${align(column)}>${escaped(heading.replace(/^>/, ""))}</th>`)
    .join("");
  const body = rows.map(
    (row) => `<tr>${row.map((cell, column) => `<td${align(column)}>${escaped(cell ?? "-")}</td>`).join("")}</tr>`,
  );
  return `<div class="scroll"><table><tr>${head}</tr>\n${body.join("\n")}</table></div>`;
}

function findingHtml({ severity, code, at, message, fix }: Finding): string {
  const place = at ? ` <small>${escaped(placeText(at))}</small>` : "";
  return `<div class="finding ${severity}"><b>${severity}: ${code}</b>${place}<p>${escaped(message)}</p><p><b>Fix:</b> ${escaped(fix)}</p></div>`;
}

/** It has no script and loads nothing, so it can be mailed. */
function page(
  title: string,
  lines: readonly string[],
  bars: readonly Bar[],
  tables: readonly Table[],
  findings: readonly Finding[],
): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
${lines.map((line) => `<p>${escaped(line)}</p>`).join("\n")}
<section>${bars.map(barHtml).join("\n")}</section>
${tables.map(tableHtml).join("\n")}
<h2>Findings: ${tally(findings)}</h2>
${findings.map(findingHtml).join("\n")}
</html>
`;
}

export function budgetPage(report: BudgetReport): string {
  const lines = [`Installed: ${report.installed}.`, ...(report.remainder ? [report.remainder.explanation] : [])];
  return page(
    "A node's memory",
    lines,
    [budgetBar(report), ...realBar(report)],
    [budgetRows(report, realColumns(report))],
    report.findings,
  );
}

export function checkPage(report: CheckReport, budget: BudgetReport | undefined): string {
  const lines = [
    `Defaults: ${report.hadoop.version}, ${report.hadoop.basis}.`,
    ...gapsOf(report).map((gap) => `${gap}.`),
  ];
  const tables = [
    containerTable(report),
    ...(report.queues.length > 0 ? [queueTable(report)] : []),
    settingTable(report),
    ...(budget ? [budgetRows(budget, realColumns(budget))] : []),
  ];
  return page("A YARN node's memory", lines, checkBars(report, budget), tables, report.findings);
}

export function writePage(path: string, html: string): void {
  // A forgotten file name must not cost the next argument its contents.
  if (/\.(xml|conf|sh|env|json|ya?ml|properties)$/.test(path))
    throw new InputError(`--html: ${path} looks like a configuration file; name the page, as in node.html`);
  try {
    writeFileSync(path, html);
  } catch (error) {
    throw new InputError(`--html: ${path}: ${systemCause(error)}`);
  }
  printProgress(`wrote ${path}`);
}
