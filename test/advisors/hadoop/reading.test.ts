import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DaemonHeaps } from "../../../src/advisors/hadoop/daemon-heaps.js";
import { intendedKey } from "../../../src/advisors/hadoop/yarn/defaults.js";
import { KEY } from "../../../src/advisors/hadoop/yarn/keys.js";
import { findConfiguration } from "../../../src/warden/conf/folders.js";
import { check, checkFolder, folderWith, site } from "./support.js";

const MAP = "mapreduce.map.memory.mb";
const property = (name: string, value: string | number, more = "") =>
  `<property><name>${name}</name><value>${value}</value>${more}</property>\n`;
const wrapped = (text: string) => `<configuration>\n${text}</configuration>`;
const read = (text: string | Buffer, files = {}, options = {}) =>
  checkFolder(folderWith({ "mapred-site.xml": text, ...files }), options);

describe("site files", () => {
  test.each([
    ["the last definition", property(MAP, 2048) + property(MAP, 3072), 3072],
    ["a final one", property(MAP, 2048, "<final>true</final>") + property(MAP, 3072), 2048],
    ["not a final one with spaces", property(MAP, 2048, "<final> true </final>") + property(MAP, 3072), 3072],
    ["the default under an empty final one", property(MAP, "", "<final>true</final>") + property(MAP, 3072), 1024],
    ["the one before an empty one", property(MAP, 2048) + property(MAP, ""), 2048],
    ["an old name that comes later", property(MAP, 2048) + property("mapred.job.map.memory.mb", 3072), 3072],
    ["a padded name and number", property(` ${MAP}\n`, " 2048\n"), 2048],
    ["hexadecimal", property(MAP, "0x800"), 2048],
    ["attributes", `<property name="${MAP}" value="2048"/>`, 2048],
    ["text around a comment", property(MAP, "20<!-- x --><![CDATA[48]]>"), 2048],
    ["nothing inside a comment", `<!-- a & b ${property(MAP, 2048)} -->`, 1024],
    ["a nested configuration", wrapped(property(MAP, 2048)), 2048],
    [
      "references, innermost first",
      property(MAP, "${size.${kind}}") + property("kind", "big") + property("size.big", 4096),
      4096,
    ],
    ["a reference to a default", property(MAP, "${yarn.scheduler.maximum-allocation-mb}"), 8192],
    ["a variable's fallback", property(MAP, "${env.PATH:-2048}"), 2048],
  ])("Hadoop takes %s", (_, text, askedMb) => {
    const report = read(wrapped(text));
    expect([report.container("map").askedMb, report.errors]).toEqual([askedMb, []]);
  });

  test("Hadoop 2 reads no attributes, and only the first run of text", () => {
    const text = wrapped(
      `<property name="${MAP}" value="2048"/>${property("mapreduce.reduce.memory.mb", "512<!-- x -->0")}`,
    );
    expect(read(text, {}, { hadoop: "2.7" }).containers.map(({ askedMb }) => askedMb)).toEqual([1536, 1024, 512]);
  });

  test("each value names its file and line, through includes and whatever the line endings", () => {
    const text =
      '\ufeff<configuration xmlns:xi="http://www.w3.org/2001/XInclude">\r\n<xi:include href="parts/sizes.xml"/>\r\n</configuration>';
    const report = read(Buffer.from(text, "utf16le"), { "parts/sizes.xml": wrapped(`\r\n\r\n${property(MAP, 2048)}`) });
    expect(report.container("map")).toMatchObject({ askedMb: 2048, askedFrom: "sizes.xml:4" });
    expect(report.container("am").askedFrom).toBe("default");
  });

  test.each([
    ['<xi:include href="absent.xml"/>', "bad-include"],
    ['<xi:include href="mapred-site.xml"/>', "bad-include"],
    ['<xi:include href="."/>', "bad-include"],
    ['<xi:include href="http://config.invalid/site.xml"/>', "not-read"],
    [property("url", "jdbc:x?a=1&b=2"), "malformed-xml"],
    ["<property><name>a</name><value>1</valeu></property>", "malformed-xml"],
    [property(KEY.sort, "<%= @sort %>"), "unfilled-template"],
    [property(KEY.sort, "[% SORT %]"), "unfilled-template"],
    [property("host", "{{ host }}"), "unfilled-template"],
    [property(KEY.sort, "${nowhere}"), "unresolved-reference"],
    [property(KEY.sort, "${a}") + property("a", "${b}${b}") + property("b", "${a}${a}"), "bad-value"],
    [property(KEY.sort, " "), "bad-value"],
  ])("%j is reported as %s at its line, and the rest is still checked", (text, code) => {
    const report = read(wrapped(text + property(MAP, 2048)));
    expect(report.finding(code)?.at).toEqual({ file: expect.stringContaining("mapred-site.xml"), line: 2 });
    expect(report.container("map").askedMb).toBe(2048);
  });

  test("a fragment is reported and read", () => {
    const report = read(property("a", 1) + property(MAP, 2048));
    expect([report.errors.map(({ code }) => code), report.container("map").askedMb]).toEqual([["malformed-xml"], 2048]);
  });

  test("a missing include takes its fallback", () => {
    const report = read(
      wrapped(`<xi:include href="absent.xml"><xi:fallback>${property(MAP, 2048)}</xi:fallback></xi:include>`),
    );
    expect([report.errors, report.container("map").askedMb]).toEqual([[], 2048]);
  });

  test("includes that multiply, entities that multiply and deep nesting are cut off", () => {
    const level = (next: number) => wrapped(`<xi:include href="${next}.xml"/>`.repeat(20));
    const files = Object.fromEntries(
      [1, 2, 3, 4, 5, 6, 7].map((at) => [`${at}.xml`, at < 7 ? level(at + 1) : wrapped("")]),
    );
    expect(read(level(1), files).finding("bad-include").message).toContain("limit of 100");
    const entities = Array.from({ length: 12 }, (_, at) => `<!ENTITY e${at + 1} "${`&e${at};`.repeat(10)}">`).join("");
    expect(
      read(`<!DOCTYPE c [<!ENTITY e0 "x">${entities}]>${wrapped(property("a", "&e12;"))}`).finding("not-read").message,
    ).toContain("entities");
    expect(read("<a>".repeat(50_000)).finding("not-read").message).toContain("nests");
  });

  test("internal entities expand, and external ones are not opened", () => {
    const doctype = '<!DOCTYPE configuration [<!ENTITY size "2048"><!ENTITY more SYSTEM "more.xml">]>';
    const report = read(doctype + wrapped(`${property(MAP, "&size;")}&more;`), { "more.xml": property(MAP, 4096) });
    expect([report.container("map").askedMb, report.finding("not-read").severity]).toEqual([2048, "warning"]);
  });

  test("YARN's own {{VARIABLE}} is no template, and a templated limit is not held against a container", () => {
    expect(
      check({ "mapreduce.application.classpath": "{{HADOOP_HOME}}/*" }).finding("unfilled-template"),
    ).toBeUndefined();
    const { errors } = check({ [KEY.node]: "{{ node }}", [KEY.maximum]: "{{MAXIMUM}}", [MAP]: 30720 });
    expect(errors.map(({ code }) => code)).toEqual(["unfilled-template", "unfilled-template"]);
  });

  test.each([
    ["8g", "8192"],
    ["8192MB", "8192"],
    ["8*1024", "8192"],
    ["8192.0", "8192"],
    ["8,192", "8192"],
  ])("%s is no number to Hadoop, and is mended to %s", (text, value) => {
    expect(check({ [KEY.maximum]: text }).errors).toMatchObject([
      { code: "bad-value", changes: [{ key: KEY.maximum, value }] },
    ]);
  });
});

describe("keys", () => {
  test.each([
    ["mapred.map.memory.mb", MAP],
    ["mapreduce.map.memory-mb", MAP],
    ["yarn.nodemanager.resource.memory.mb", KEY.node],
    ["yarn.nodemanager.resource.memory", KEY.node],
    ["yarn.scheduler.maximum-allocaton-mb", KEY.maximum],
    ["spark.executor.memoryoverhead", "spark.executor.memoryOverhead"],
    ["mapreduce.task.io.sort.factor", undefined],
    ["mapred.cluster.map.memory.mb", undefined],
    ["yarn.nodemanager.resource.cpu.enabled", undefined],
    ["spark.shuffle.memoryFraction", undefined],
  ])("%s is taken for %s", (key, meant) => {
    expect(intendedKey(key)).toBe(meant);
  });

  test("a daemon's key in mapred-site.xml has no effect, while a job's key in yarn-site.xml has", () => {
    const report = read(site({ [KEY.node]: 4096 }), {
      "yarn-site.xml": site({ [MAP]: 2048 }),
      "hive-site.xml": site({ [MAP]: 4096 }),
    });
    expect([report.nodeMb, report.container("map").askedMb]).toEqual([8192, 2048]);
    expect(report.findings.filter(({ code }) => code === "wrong-file")).toMatchObject([
      { fix: expect.stringContaining(`${KEY.node}=4096 in yarn-site.xml`) },
    ]);
  });

  test("a repeat is a note when the values agree, and a warning when they differ", () => {
    expect(read(wrapped(property(MAP, 2048).repeat(2))).finding("duplicate-key").severity).toBe("note");
    expect(
      read(site({ [MAP]: 2048 }), { "yarn-site.xml": site({ [MAP]: 3072 }) }).finding("duplicate-key").severity,
    ).toBe("warning");
  });

  test("the values of keys that are not about memory stay out of the report", () => {
    expect(
      JSON.stringify(read(wrapped(property("db.password", "hunter2") + property("db.password", "hunter3")))),
    ).not.toContain("hunter");
  });
});

describe("the version", () => {
  test.each([
    [{ "mapred-site.xml": site({ path: "/opt/hadoop-2.10.1/lib" }) }, "Hadoop 2.10"],
    [{ "yarn-site.xml": site({}), slaves: "a" }, "Hadoop 2.x"],
    [{ "yarn-site.xml": site({ "yarn.resource-types": "gpu" }) }, "Hadoop 3.x"],
    [{ "core-site.xml": site({ "fs.defaultFS": "maprfs:///" }) }, "MapR (Hadoop 2.x)"],
  ])("%j is guessed to be %s", (files, version) => {
    expect(checkFolder(folderWith(files)).hadoop).toMatchObject({ version, basis: expect.stringContaining("guessed") });
  });

  test("an assumed one says what the other would change", () => {
    expect(check({ [KEY.sort]: 400 }).hadoop.doubt).toContain("200 MB heap");
  });
});

describe("env scripts", () => {
  const heapsOf = (files, major = 2) => new DaemonHeaps(findConfiguration([folderWith(files)]), major);

  test.each([
    ["export YARN_NODEMANAGER_HEAPSIZE=2048", 2048],
    ['YARN_HEAPSIZE="512"\r\n', 512],
    ["#export YARN_NODEMANAGER_HEAPSIZE=2048", 1000],
    ["YARN_NODEMANAGER_HEAPSIZE=300\nYARN_HEAPSIZE=400", 300],
    ['A=700; export YARN_HEAPSIZE="${B:-$A}"', 700],
    ["YARN_HEAPSIZE=$((2 * (512 + 512)))", 2048],
    [
      'YARN_HEAPSIZE=300\nYARN_NODEMANAGER_OPTS="-Xmx1g $YARN_NODEMANAGER_OPTS"\nYARN_NODEMANAGER_OPTS+=" -Xmx2g"',
      2048,
    ],
    ['JAVA_HEAP_MAX=-Xmx900m\nif [ "$YARN_HEAPSIZE" != "" ]; then JAVA_HEAP_MAX="-Xmx""$YARN_HEAPSIZE""m"; fi', 900],
    ['[ -z "$YARN_HEAPSIZE" ] && YARN_HEAPSIZE=600\n[[ -z $YARN_HEAPSIZE ]] && YARN_HEAPSIZE=700', 600],
    ["YARN_HEAPSIZE=600; unset YARN_HEAPSIZE; f() { YARN_HEAPSIZE=700; }", 1000],
    [`A=x\n${"A=$A$A\n".repeat(80)}YARN_HEAPSIZE=600`, 600],
  ])("%j gives the NodeManager %i", (script, heapMb) => {
    expect(heapsOf({ "yarn-env.sh": script }).heapOf("nodemanager")?.value).toBe(heapMb);
  });

  test("no command is run", () => {
    const folder = folderWith({});
    const heaps = heapsOf({ "yarn-env.sh": `YARN_HEAPSIZE=$(touch ${join(folder, "ran.sh")}; echo 5)` });
    expect(heaps.heapOf("nodemanager")).toMatchObject({ assumed: true });
    expect(findConfiguration([folder]).files.size).toBe(0);
  });

  test("a unit breaks Hadoop 2 and suits Hadoop 3, which has no default", () => {
    const files = { "yarn-env.sh": "\nexport YARN_NODEMANAGER_HEAPSIZE=2g" };
    expect(checkFolder(folderWith(files), { hadoop: "2" }).errors).toMatchObject([
      { at: { line: 2 }, fix: "Set YARN_NODEMANAGER_HEAPSIZE=2048." },
    ]);
    expect([heapsOf(files, 3).heapOf("nodemanager")?.value, heapsOf({}, 3).heapOf("nodemanager")]).toEqual([
      2048,
      undefined,
    ]);
  });
});
