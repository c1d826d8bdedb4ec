import { expect, test } from "vitest";
import { readPage, tokensOf } from "./pages.js";

const rows = tokensOf(readPage("docs/rules.md")).flatMap((token) => (token.type === "table" ? token.rows : []));

test.each(rows.map((cells) => cells.map(({ text }) => text)))("has a command and a test: %s", (_, command, named) => {
  const [, file, words] = /^`(test\/.+\.test\.ts)`: "(.+)"$/.exec(named)!;
  const titles = [...readPage(file!).matchAll(/(?:\btest|\bit|\))\(\s*"(.+)"/g)].map((match) => match[1]);
  expect(command).toMatch(/^`ballast /);
  expect(titles).toContainEqual(expect.stringContaining(words!));
});
