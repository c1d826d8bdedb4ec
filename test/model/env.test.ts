import fc from "fast-check";
import { expect, test } from "vitest";
import { fillEnv } from "../../src/model/env.js";
import { escapedService } from "../../src/model/format-1-env.js";

const GIVEN = { HOST: "h", PORT: "1" };
const fill = (env) => fillEnv(env, GIVEN, { PATH: "/bin" });

test.each([
  [{ PATH: "/opt:${PATH}", A: "${PATH}" }, "/opt:/bin"],
  [{ A: "db://${HOST}/${B}", B: "${C}${C}", C: "x" }, "db://h/xx"],
  [{ A: "<${TZ}>" }, "<>"],
  [{ A: "$${HOST} $${x:-y} $$${PORT} $$$${" }, "${HOST} ${x:-y} $1 $${"],
  [{ A: "pa$$word $HOST {x} $" }, "pa$$word $HOST {x} $"],
  [{ A: "${B}", B: "$${HOST} $&" }, "${HOST} $&"],
])("in %j, A is %s", (env, value) => expect(fill(env).A).toBe(value));

const doubling = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`V${at}`, `\${V${at + 1}}\${V${at + 1}}`]));
const repeating = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`V${at}`, "${BIG}"]));

test.each([
  [
    { A: "secret${DB_PASSWORD}" },
    "env.A: there is no variable DB_PASSWORD to fill in; nothing is taken from your shell",
  ],
  [{ A: "${DB_NAM}", DB_NAME: "secret" }, "did you mean DB_NAME?"],
  [{ A: "${constructor}" }, "there is no variable constructor"],
  [{ A: "${B:-secret}", B: "" }, "with no default"],
  [{ A: "secret${HOST" }, "write $${ for a plain ${"],
  [{ LIB: "secret:${LIB}" }, "env.LIB: refers to itself, and no LIB is inherited"],
  [{ A: "${B}", B: "${C}", C: "secret${A}" }, "env.A: refers to itself through B, C"],
  [{ ...doubling, V60: "secret" }, "is longer than 131071 characters"],
  [{ ...repeating, BIG: "secret".repeat(20_000) }, "references add over 1M"],
])("a bad reference is refused, and no value is shown: %#", (env, message) => {
  expect(() => fill(env)).toThrow(message);
  expect(() => fill(env)).not.toThrow("secret");
});

test("the longest chain that a file can hold is filled in", () => {
  const chain = Object.fromEntries(Array.from({ length: 1023 }, (_, at) => [`V${at}`, `\${V${at + 1}}`]));
  expect(fill({ ...chain, V1023: "end" }).V0).toBe("end");
});

const pieces = fc.constantFrom("$", "$", "{", "}", "${", "HOST", "${HOST}", "${PATH}", "${B}", "a", ":-");
const value = fc.array(pieces, { maxLength: 8 }).map((parts) => parts.join(""));

test("a value of format 1, in which only Ballast's own variables were filled in, keeps its meaning", () => {
  const holds = fc.property(value, (A) => {
    expect(fill(escapedService({ env: { A, B: "b" }, ports: [] }).env).A).toBe(A.replaceAll("${HOST}", "h"));
  });
  fc.assert(holds, { seed: 1, numRuns: 2000 });
});
