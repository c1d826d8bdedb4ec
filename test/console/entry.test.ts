import fc from "fast-check";
import { expect, test } from "vitest";
import { tenantsSchema, toTenantsEntries } from "../../src/protocol/files/tenants-file.js";
import { editedEntry } from "../../web/src/tenants/entry.js";
import { textOf, wordsOf } from "../../web/src/ui/command-text.js";

const specOf = (entry) => tenantsSchema.parse(JSON.parse(JSON.stringify({ acme: entry })))[0];
const spec = specOf({
  unit: { cpu: 1, maxCpu: 2, memory: "1G", logDisk: "3G", dataDisk: "9G" },
  units: 2,
  zones: ["z1", "z2"],
  servers: ["ssd"],
  pinned: true,
  user: "acme",
  parameters: { heap_percent: "50" },
  service: {
    command: ["sh", "-c", "echo 'a'\nexec serve"],
    memory: "512M",
    keepData: false,
    env: { SECRET: "s" },
    init: ["setup"],
    ready: ["probe"],
    stop: { signal: "INT", timeout: "5s" },
    ports: ["admin"],
  },
});
const entry = toTenantsEntries([spec]).acme;

test("an edit changes what it names and nothing else", () => {
  expect(specOf(editedEntry(entry, {}))).toEqual(spec);
  expect(specOf(editedEntry(entry, { memory: " 2g ", units: "3" }))).toEqual({
    ...spec,
    units: 3,
    size: { ...spec.size, memoryMb: 2048 },
  });
  expect(specOf(editedEntry(entry, { command: "serve '${PORT}'" }))).toEqual({
    ...spec,
    service: { ...spec.service, command: ["serve", "${PORT}"] },
  });
});

test("a tenant whose zones differ in size keeps them unless a size is typed", () => {
  expect(specOf(editedEntry({ units: 1, zones: ["z1"] }, { units: "2" }))).toMatchObject({ size: undefined, units: 2 });
});

test("a command reads back as the words that it was shown for", () => {
  const word = fc.string({ unit: fc.constantFrom(..."a '\"\\$`!#\n\t{}é") });
  fc.assert(
    fc.property(fc.array(word), (words) => void expect(wordsOf(textOf(words))).toEqual(words)),
    { seed: 2882, numRuns: 1000 },
  );
  expect(() => wordsOf("echo 'open")).toThrow("the command cannot be read");
});
