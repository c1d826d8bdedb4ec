import { expect, test } from "vitest";
import { readNode } from "../../../src/agent/system/node.js";
import { folderWith } from "../../advisors/hadoop/support.js";

const read = (files) => readNode({ confFolder: folderWith(files), physicalMb: 65536, hostsRoot: false });
const sizes = ({ budget }) => Object.fromEntries(budget.services.map(({ name, memoryMb }) => [name, memoryMb]));

test("with no folder, the system and the agent count; the root service is budgeted as cldb is", async () => {
  expect(sizes(await readNode({ physicalMb: 65536, hostsRoot: false }))).toEqual({ os: 4000, warden: 655 });
  const hosting = await readNode({ physicalMb: 65536, hostsRoot: true });
  expect([sizes(hosting), hosting.budget.marginMb]).toEqual([{ os: 4000, warden: 655, root: 4000 }, 1500]);
  expect(sizes(await read({ "roles/root": "", "roles/etcd": "" }))).toMatchObject({ root: 4000, etcd: 655 });
});

test("keys alone install nothing, and kvstore and fileserver are one mfs", async () => {
  const node = await read({
    "warden.conf": "services=kvstore:all;fileserver:all;\nservice.command.cldb.heapsize.percent=8\n1",
  });
  expect(sizes(node)).toEqual({ mfs: 22937, os: 4000, warden: 655 });
});

test("roles decide among the services that warden.conf lists", async () => {
  const node = await read({
    "conf/warden.conf": "services=nfs:all;cldb:all",
    "roles/cldb": "",
    "roles/zookeeper": "",
    "roles/pig": "",
  });
  expect(Object.keys(sizes(node))).toEqual(["cldb", "os", "warden", "zk"]);
});

test("a file saved on Windows reads the same", async () => {
  const text = "\ufeffservices = zk:all \r\nservice.command.zk.heapsize.max : 300 \r\n";
  for (const content of [text, Buffer.from(text, "utf16le")])
    expect(sizes(await read({ "warden.conf": content })).zk).toBe(300);
});

test("service.critical brings the margin", async () => {
  const node = await read({ "conf.d/warden.db.conf": "service.heapsize.min=4000\nservice.critical=true" });
  expect(node.budget.marginMb).toBe(1500);
});

test("a service with no heapsize keys, and a misspelt key, draw warnings", async () => {
  const { warnings } = await read({
    "conf.d/warden.db.conf": "services=db:all\nservice.heapsize.precent=5\nservice.port=1\nservice.uri=/",
  });
  expect(warnings).toEqual([
    expect.stringMatching(/warden.db.conf:2: .*service.heapsize.percent=5/),
    expect.stringMatching(/^db has no heapsize keys.*service.heapsize.min=/),
  ]);
});

test.each([
  ["services=a:all:b;b:all:a", /warden.conf:1: .*cycle: a needs b needs a/],
  ["services=a:all:a", /cycle: a needs a/],
  ["services=a:all,b:all", /warden.conf:1: .*; between/],
  ["services=../a:all", /not a service name/],
  ["\nservice.command.os.heapsize.max=4g", /warden.conf:2: .*write 4096/],
  ["service.command.os.heapsize.percent=120", /from 0 to 100/],
  ["service.command.os.heapsize.max=400 # small", /comment/],
  ["service.command.os.heapsize.max=400 service.command.os.heapsize.min=1", /several settings/],
  ["service.command.os.heapsize.max={{ size }}", /warden.conf:1: .*placeholder/],
  ["services=a:all\nservice.command.a.start=x\nservice.command.a.type=LATER", /warden.conf:3: .*BACKGROUND/],
  ["services=a:all\nservice.command.a.start=x\nservice.command.a.env=BALLAST_TOKEN=x", /BALLAST_TOKEN/],
])("%j is refused", async (text, message) => {
  await expect(read({ "warden.conf": text })).rejects.toThrow(message);
});

test("a folder with none of Warden's files is refused", async () => {
  await expect(read({ "notes.txt": "" })).rejects.toThrow("holds no warden.conf");
});

test("a stray line is pointed out, and MapR's other keys are not", async () => {
  const { warnings } = await read({
    "warden.conf": "isM7=0\nmr1.cpu.percent=50\nservice.nice.value=-10\nservices.retrys=5\n1",
  });
  expect(warnings).toEqual([
    expect.stringContaining("Write services.retries=5"),
    expect.stringMatching(/warden.conf:5: .*sets nothing/),
  ]);
});
