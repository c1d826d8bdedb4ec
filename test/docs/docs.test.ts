import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import GithubSlugger from "github-slugger";
import { describe, expect, test } from "vitest";
import { createProgram } from "../../dist/cli/program.js";
import { CHECKOUT, PAGES, readPage, stepsOf, tokensOf } from "./pages.js";
import { everyCommand, mentionProblems, shellProblems } from "./usage.js";

const program = await createProgram();

function anchorsOf(page: string) {
  const slugger = new GithubSlugger();
  return tokensOf(readPage(page))
    .filter((token) => token.type === "heading")
    .map(({ text }) => slugger.slug(text.replace(/\]\(.*?\)/g, "")));
}

function brokenLinks(page: string, markdown: string) {
  const targets = tokensOf(markdown).flatMap((token) => {
    if (token.type === "html") return [...token.text.matchAll(/(?:src|srcset|href)="(.*?)"/g)].map((match) => match[1]);
    return token.type === "link" || token.type === "image" ? token.href : [];
  });
  return targets.filter((target) => {
    if (URL.canParse(target)) return false;
    const [path, anchor] = target.split("#");
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(join(CHECKOUT, file)) || (anchor && !anchorsOf(file).includes(anchor));
  });
}

describe.each(PAGES)("%s", (page) => {
  const markdown = readPage(page);
  const spans = tokensOf(markdown).flatMap((token) => (token.type === "codespan" ? token.text : []));

  test("links to files and headings that exist", () => {
    expect(brokenLinks(page, markdown)).toEqual([]);
  });

  test("shows commands and flags that exist", async () => {
    const blocks = stepsOf(markdown).flatMap((step) => (step.kind === "run" || step.kind === "parse" ? step.text : []));
    const plainLines = tokensOf(markdown).flatMap((token) =>
      token.type === "code" && !token.lang ? token.text.split("\n").map((line) => line.replace(/^\$ /, "")) : [],
    );
    const mentions = [...spans, ...plainLines].filter((text) => text.startsWith("ballast "));
    expect((await Promise.all(blocks.map(shellProblems))).flat()).toEqual([]);
    expect(mentions.flatMap((mention) => mentionProblems(program, mention))).toEqual([]);
  });

  test("names source files that exist", () => {
    const paths = spans.filter((text) => /^(src|test|bench|scripts|examples|schemas|deploy|web)\/[\w./-]*$/.test(text));
    expect(paths.filter((path) => !existsSync(join(CHECKOUT, path)))).toEqual([]);
  });
});

test("every --help ends on examples that are valid", async () => {
  for (const command of everyCommand(await createProgram())) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const [, examples] = help.split(/^Examples?:$/m);
    expect(examples, command.name()).toContain("ballast");
    expect(await shellProblems(examples!)).toEqual([]);
  }
});

describe("the checks notice", () => {
  test.each([
    ["ballast stauts", "unknown command"],
    ["echo $(sudo -u ballast ballast status --jsno)", "unknown option"],
    ["cat x | node bin/ballast.js plan drain - --server", "argument missing"],
    ["ballast drop a b", "too many arguments"],
    ["npm run -s tset", "no such script"],
    ["ballast status 'open", "unterminated"],
  ])("%s", async (text, problem) => {
    expect((await shellProblems(text)).join()).toContain(problem);
  });

  test("a wrong mention, link or mark", () => {
    expect(mentionProblems(program, "ballast plan rooms")).toHaveLength(1);
    expect(mentionProblems(program, "ballast plan room [--zones Z]")).toHaveLength(1);
    expect(
      brokenLinks("README.md", "[a](docs/none.md) [b](docs/guides/servers.md#none) [c](README.md#ballast)"),
    ).toEqual(["docs/none.md", "docs/guides/servers.md#none"]);
    expect(() => stepsOf("<!-- not-run -->\n```sh\nls\n```")).toThrow("is no mark");
  });
});
