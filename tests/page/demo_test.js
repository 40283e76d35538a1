import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { axeViolations, boxOf, launch, open, serve, settled, visit } from "./support.js";

let browser, demo, cable, incident, fading;

before(async () => {
  [browser, demo] = await Promise.all([launch(), serve(["demo"])]);
  const { items } = await demo.api("links?status=failed&fabric=infiniband&sort=since");
  cable = items[0];
  incident = (await demo.api(`show?thing=${cable.id}`)).incidents[0];
  fading = (await demo.api("watchlist")).items.find(({ evidence }) => evidence[0].kind === "light");
  await demo.api("jobs", { id: "4711", hosts: "gpu[0004-0005]", time: "3h" });
});
after(() => Promise.all([browser.close(), demo.stop()]));

function story(name, address, steps, options) {
  test(name, async () => {
    const { page, faults } = await visit(browser, demo, address, options);
    await steps(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();
const portOf = (end) => `${end.name}/${end.port}`;

story("two clicks lead from the overview to the failed cable", "", async (page) => {
  await heading(page, /^Of 3,468 links, \d+ have failed, 1 is flapping and 5 are degraded/);
  assert.ok(await page.getByText("Simulated data").isVisible());
  await page
    .locator(".incident")
    .getByRole("link", { name: portOf(cable.a) })
    .click();
  await page
    .getByRole("table")
    .getByRole("link", { name: portOf(cable.a) })
    .click();
  await page.getByText("Safe to pull").waitFor();
  assert.ok(page.url().endsWith(`#/link/${cable.id}`));
  assert.match(await page.locator(".advice").textContent(), /^Reseat the cable/);
  assert.match(await page.locator("main").textContent(), /would keep 19 of 20 uplinks/);
  assert.equal(await page.locator(".plot canvas").count(), 1);
});

story("the watchlist leads to a working link's evidence and the plots of its gauges", "", async (page) => {
  await page.getByRole("link", { name: "Watchlist" }).click();
  await page.getByText(/^5 of [\d,]+ working links show signs of wear/).waitFor();
  await page.getByRole("row", { name: "raw bit error rate" }).getByRole("link").click();
  await page.getByRole("group", { name: "Bit error rate" }).locator("canvas").waitFor();
  await page.getByRole("group", { name: "Most symbols corrected" }).locator("canvas").waitFor();
  await page.getByRole("link", { name: "The whole watchlist" }).click();
  await page.getByRole("link", { name: portOf(fading.a) }).click();
  await page
    .getByRole("group", { name: `Light received at ${portOf(fading.a)}` })
    .getByText("lane 3")
    .waitFor();
  assert.match(await page.locator("main").textContent(), /Signs of wear.*2\.2 dB less than/);
  await open(page, "#/watchlist?fabric=pcie");
  await page.getByText(/^0 of [\d,]+ working links/).waitFor();
  await open(page, "#/reports");
  await page.getByRole("group", { name: "Watchlist" }).getByText("link recoveries").waitFor();
});

story("the rack shows each NVLink in its place, and leads to the failed one", "", async (page) => {
  await page.getByRole("link", { name: "Racks" }).click();
  await heading(page, "1,295 of 1,296 NVLinks are healthy.");
  assert.equal(await page.locator("tbody tr").count(), 18);
  await page.getByRole("link", { name: "nvl12 gpu2 link 13: failed" }).click();
  await page.getByText("reseat its compute tray").waitFor();
});

story("the slider goes back in time, and the moment goes along", "", async (page) => {
  await open(page, `#/link/${cable.id}`);
  await page.getByRole("slider").fill("250");
  await page.locator("main > .actions .badge.healthy").waitFor();
  const then = await visit(browser, demo, new URL(page.url()).hash);
  assert.equal(await then.page.locator("main > .actions .badge").textContent(), "✓healthy");
  await then.page.close();
  await page.getByRole("link", { name: "Overview" }).click();
  await heading(page, "All 3,468 links are healthy.");
  assert.ok((await page.locator(".marks span").count()) >= 11);
  await page.getByRole("button", { name: "Next incident" }).click();
  await page.getByRole("link", { name: /^host gpu\d+ is down/ }).waitFor();
  await page.getByRole("link", { name: "Changes since" }).click();
  await page.getByRole("group", { name: "Links that went bad" }).getByText(portOf(cable.a)).waitFor();
});

story("one box finds a name, a GUID, a port and a job, by keyboard", "", async (page) => {
  const guid = cable.b.device.slice(3).toUpperCase();
  for (const [typed, name] of [
    ["GPU0003", "gpu0003"],
    [guid, cable.b.name],
    [portOf(cable.a), portOf(cable.b)],
    ["4711", "Was it the fabric?"],
    ["spine000", "Search for"],
  ]) {
    await page.keyboard.press("/");
    await page.keyboard.type(`${typed}\n`);
    await heading(page, name);
    await settled(page);
  }
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await heading(page, "spine0001");
  assert.equal(await page.locator("a.port").count(), 40);
});

story("triage names the suspects", "#/triage", async (page) => {
  await page.getByLabel("Hosts").fill("gpu[0003-0004]");
  await page.getByLabel("Since").fill("3h");
  await page.getByRole("button", { name: "Triage" }).click();
  await page.getByRole("heading", { name: /^1 suspect among/ }).waitFor();
  assert.match(await page.getByRole("group", { name: /^Suspects/ }).textContent(), /gpu0004 mlx5_0\/1.*symbol_errors/);
});

story("an incident is silenced, and the silence ended", "", async (page) => {
  await open(page, `#/incident/${incident.id}`);
  await page.getByLabel("Reason").fill("ticket 7");
  await page.getByRole("button", { name: "Silence" }).click();
  await page.getByText(/Silenced until .*ticket 7/).waitFor();
  assert.deepEqual((await demo.api("silences?state=active")).items[0].incidents, [incident.id]);
  await page.getByRole("button", { name: "End the silence" }).click();
  await page.getByLabel("Reason").waitFor();
  assert.deepEqual((await demo.api("silences?state=active")).items, []);
});

story("the table filters, sorts and saves", "#/links", async (page) => {
  await page.getByRole("combobox", { name: "Status" }).selectOption("degraded");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.getByText("5 links").waitFor();
  await page.getByRole("link", { name: "Fabric" }).click();
  await page.locator("[aria-sort]", { hasText: "Fabric" }).waitFor();
  assert.deepEqual(await page.locator("td:nth-child(4)").allTextContents(), [
    "InfiniBand",
    "InfiniBand",
    "NVLink",
    "PCIe",
    "Xe Link",
  ]);
  const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText("Save as CSV").click()]);
  assert.equal(readFileSync(await saved.path(), "utf8").match(/,degraded,/g).length, 5);
});

story("the map lights an incident, a job and a path, and its marks lead to links", "#/map", async (page) => {
  for (const [query, count] of [
    [`incident=${incident.id}`, "1 link"],
    ["job=4711", "16 links"],
    ["a=gpu0001&b=gpu0002&by=load", "2 links"],
  ]) {
    await open(page, `#/map?${query}`);
    assert.match(await page.getByRole("status").textContent(), new RegExp(`^${count} lit`));
  }
  const mark = page.locator(`.mark[href$="${cable.id}"]`);
  const [whole, size] = [await boxOf(mark), await boxOf(page.locator(".map"))];
  assert.ok(whole.y > size.y && whole.y < size.y + size.height / 2, "it lies between the leaves and the spines");
  await mark.press("Enter");
  await heading(page, portOf(cable.a));
});

for (const [colorScheme, width] of [
  ["light", 1366],
  ["dark", 390],
]) {
  story(
    `every view passes axe and fits, ${colorScheme} at ${width} pixels`,
    "",
    async (page) => {
      const views = [
        "overview",
        "map",
        "links?host=gpu0001&fabric=pcie",
        "link/leaf0001%2F4",
        "device/leaf0001",
        "host/gpu0005",
        `incident/${incident.id}`,
        "incidents",
        "subnets",
        "racks",
        "path?a=gpu0004&b=gpu0007",
        "triage?job=4711",
        "changes?since=3h",
        "cabling",
        "watchlist",
        `link/${fading.id}`,
        "reports",
        "search?q=leaf",
        "overview?at=5h",
      ];
      for (const view of views) {
        await open(page, `#/${view}`);
        assert.equal(await page.locator("main > .complaint").count(), 0, view);
        assert.deepEqual(await axeViolations(page), [], view);
        assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view);
      }
    },
    { colorScheme, viewport: { width, height: 800 } },
  );
}

test("a mistyped host is named, and the form stays", async () => {
  const { page } = await visit(browser, demo, "#/triage?hosts=gpu9999");
  assert.match(await page.locator("main > .complaint").textContent(), /gpu9999/);
  assert.equal(await page.getByLabel("Hosts").inputValue(), "gpu9999");
  await page.close();
});

test("without WebGL the table serves", async () => {
  const plain = await launch({ webGl: false });
  try {
    const { page, faults } = await visit(plain, demo, "#/map");
    assert.match(await page.locator(".advice").textContent(), /no WebGL/);
    assert.ok(await page.getByRole("table").getByText(portOf(cable.a)).isVisible());
    assert.deepEqual(faults, []);
  } finally {
    await plain.close();
  }
});
