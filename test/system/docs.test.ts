import { existsSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { CHECKOUT, PAGES, readPage, stepsOf } from "../docs/pages.js";
import { runSteps } from "../docs/sandbox.js";
import { scratchFolder } from "../support/cli.js";

vi.setConfig({ maxConcurrency: 2 });

const pages = PAGES.map((page) => ({ page, steps: stepsOf(readPage(page)) }));

test.concurrent.each(pages.filter(({ steps }) => steps.some(({ kind }) => kind === "run")))(
  "the commands of $page run",
  async ({ page, steps }) => {
    const { passed, output } = await runSteps(steps);
    if (process.env.SHOW_OUTPUT) console.log(`${page}:\n${output}`);
    expect(passed, output.split("\n").slice(-40).join("\n")).toBe(true);
  },
);

describe("the sandbox", () => {
  const run = (text: string) => runSteps([{ kind: "no example cluster" }, { kind: "run", text }]);

  test.each([
    ["false\ntrue", false],
    ["ballast budget --memory 64 | cat", false],
    ["ballast agent --no-such-flag &", false],
    ["true # exits 1", false],
    ["sh -c 'exit 3' # exits 3\ntrue", true],
  ])("judges %j", async (text, passed) => {
    expect(await run(text)).toMatchObject({ passed });
  });

  test("has a network of its own, and keeps what is written to itself", async () => {
    const made = join(scratchFolder(), "made");
    const { passed, output } = await run(
      `install -D /dev/null ${made}; test ! -w ${CHECKOUT}; test ! -w /usr; readlink /proc/self/ns/net`,
    );
    expect(passed, output).toBe(true);
    expect(output).toMatch(/^net:/);
    expect(output).not.toContain(readlinkSync("/proc/self/ns/net"));
    expect(existsSync(made)).toBe(false);
  });
});
