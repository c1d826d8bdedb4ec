import axe from "axe-core";
import { expect, onTestFinished } from "vitest";

/** Markup that must stay text wherever it is shown. */
export const MARKUP = "</script><img src=x onerror=alert(1)><b>bold</b>";

/** A tab that fails its test on a script error, a breach of the page's policy, or a request to another place. */
export async function openTab(browser, url: string) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  const faults: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => {
    const own = url.startsWith("file:") ? url : new URL(url).origin;
    if (!request.url().startsWith(own) && !request.url().startsWith("data:")) faults.push(request.url());
  });
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** What is on screen passes axe and fits its window: wide and light, and then narrow and dark. */
export async function expectUsable(page) {
  await expect.poll(() => page.locator(".loading").count()).toBe(0);
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const [width, colorScheme] of [
    [375, "dark"],
    [1280, "light"],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    const found = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false });
      const overflow = document.documentElement.scrollWidth - document.documentElement.clientWidth;
      return [
        ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
        ...(overflow > 0 ? ["too wide"] : []),
      ];
    });
    expect(found, `${page.url()} at ${width}`).toEqual([]);
  }
}

/** The text of each cell of each row of a table's body. */
export async function rowsOf(page, name: string) {
  const table = page.getByRole("table", { name, exact: true });
  await table.waitFor();
  return table
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())));
}
