// Makes the pictures in docs/images from a real cluster: npm run build && npx tsx scripts/screenshots/run.ts
import { fileURLToPath } from "node:url";
import { launchChromium } from "../../test/support/chromium.js";
import { TestCluster } from "../../test/support/cluster.js";
import { fillShowcase } from "./showcase.js";

const imagePath = (name: string) => fileURLToPath(new URL(`../../docs/images/${name}.png`, import.meta.url));

const browser = await launchChromium(["--font-render-hinting=none", "--disable-lcd-text"]);
const cluster = await TestCluster.start({ servers: 0 });
try {
  const server = await fillShowcase(cluster);
  const url = cluster.read("root.url");
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, deviceScaleFactor: 1.5 });
  await page.goto(`${url}/#code=${(await cluster.client.signInCode()).code}`);
  await page.getByRole("link", { name: server }).click();
  await page.getByRole("radio", { name: /^Task 1:/ }).check();
  await page.mouse.move(0, 0);
  await page.getByRole("region", { name: "Memory" }).screenshot({ path: imagePath("server") });
  await page.getByRole("link", { name: "Plan" }).click();
  await page.getByRole("region", { name: "Loads in zone z1" }).waitFor();
  const top = (await page.getByRole("region", { name: "Verdict" }).boundingBox()).y;
  const bottom = (await page.getByRole("region", { name: "Recent moves" }).boundingBox()).y;
  const clip = { x: 8, y: top - 15, width: 1184, height: bottom - top + 14 };
  await page.screenshot({ path: imagePath("plan"), fullPage: true, clip });
} finally {
  await browser.close();
  await cluster.stop();
}
