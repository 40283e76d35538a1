import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, test } from "node:test";
import { axeViolations, lab, launch, open, serve, settled, visit } from "./support.js";

const captures = new URL("../../../shared/captures/ibnetdiscover/", import.meta.url).pathname;
const empty = ["serve", "--probe", "none"];
let browser;

before(async () => (browser = await launch()));
after(() => browser.close());

async function started(context, args, ...snapshots) {
  const server = await serve(args);
  context.after(server.stop);
  for (const snapshot of snapshots) await server.api("snapshots", snapshot);
  while ((await server.api("summary")).links === 0) await new Promise((resolve) => setTimeout(resolve, 100));
  return server;
}

async function shown(context, server, address, options) {
  const visited = await visit(browser, server, address, options);
  context.after(() => visited.page.close());
  return visited;
}

function withCapture(name, file, steps) {
  const skip = !existsSync(captures + file) && `${file} is not in shared/captures`;
  test(name, { skip }, async (context) =>
    steps(context, await started(context, [...empty, "--from", captures + file])),
  );
}

/** The lab, with the cables of these hosts down. */
function labWithout(time, hosts) {
  const snapshot = lab(time);
  for (const host of hosts) {
    const index = Number(host.slice(-1)) - 1;
    snapshot.devices[index >> 1].ports[index % 2] = { fabric: "infiniband", port: `${1 + (index % 2)}`, state: "down" };
  }
  return { ...snapshot, devices: snapshot.devices.filter(({ host }) => !hosts.includes(host)) };
}

const details = (page) => page.getByRole("group", { name: "Details" });
const selected = (page, name) => details(page).getByRole("heading", { level: 2, name, exact: true }).waitFor();
const neighbours = (page) => details(page).getByRole("heading", { level: 3 }).allTextContents();
const names = (page, kind = "") => page.locator(`.map .name${kind}`).allTextContents();
const drawn = (page) => page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))");

async function press(page, ...keys) {
  await page.locator(".map").focus();
  for (const key of keys) await page.keyboard.press(key);
  await drawn(page);
}

function boxesOf(page, selector) {
  return page.evaluate(
    (own) =>
      [...document.querySelectorAll(own)].map((one) => ({
        ...one.getBoundingClientRect().toJSON(),
        text: one.textContent,
      })),
    selector,
  );
}

async function middleOf(page, name) {
  const { x, width } = (await boxesOf(page, ".map .name")).find(({ text }) => text === name);
  return Math.round(x + width / 2);
}

async function assertNothingCovers(page) {
  const boxes = await boxesOf(page, ".map :is(.mark, .name, .tier, .bundle)");
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const covered = boxes.flatMap((a, index) => boxes.slice(index + 1).flatMap((b) => (meet(a, b) ? [[a, b]] : [])));
  assert.deepEqual(covered, []);
}

/** How many pixels of the map's lines and dots have each of these colours of the style sheet. */
async function pixelsOf(page, ...colours) {
  const style = ".map .overlay { visibility: hidden }";
  const picture = await page.locator(".map").screenshot({ style });
  return page.evaluate(
    async ([bytes, wanted]) => {
      const image = await globalThis.createImageBitmap(new globalThis.Blob([new Uint8Array(bytes)]));
      const context = new globalThis.OffscreenCanvas(image.width, image.height).getContext("2d");
      context.drawImage(image, 0, 0);
      const { data } = context.getImageData(0, 0, image.width, image.height);
      const counts = new Map();
      for (let at = 0; at < data.length; at += 4) {
        const rgb = (data[at] << 16) | (data[at + 1] << 8) | data[at + 2];
        counts.set(rgb, (counts.get(rgb) ?? 0) + 1);
      }
      const sheet = globalThis.getComputedStyle(document.documentElement);
      return wanted.map((name) => counts.get(parseInt(sheet.getPropertyValue(`--${name}`).slice(1), 16)) ?? 0);
    },
    [[...picture], colours],
  );
}

test("the keyboard finds a mistyped name and walks to a neighbour, and device text stays text", async (context) => {
  const name = "<b>x</b>&#?";
  const server = await started(context, empty, lab(Date.now(), { name }));
  const { page, faults } = await shown(context, server, "#/map");
  await page.getByRole("combobox", { name: "Find a host or a switch" }).fill("laef1");
  await page.getByRole("option", { name: /^leaf1/ }).waitFor();
  await page.keyboard.press("ArrowDown");
  assert.deepEqual(await axeViolations(page), []);
  await page.keyboard.press("Enter");
  await selected(page, "leaf1");
  assert.match(page.url(), /#\/map\?select=/);
  assert.deepEqual(await neighbours(page), [name, "node1", "node2"]);
  assert.deepEqual((await names(page, ".near")).sort(), [name, "node1", "node2"]);
  assert.match(await page.getByRole("status").textContent(), /^4 links lit/);
  await details(page).getByRole("link", { name }).press("Enter");
  await selected(page, name);
  assert.equal(await page.locator(":focus").textContent(), "Open the switch");
  assert.equal(await page.locator("main b").count(), 0);
  assert.deepEqual(faults, []);

  await open(page, "#/map?select=nobody");
  assert.match(await page.getByRole("status").textContent(), /nothing is called 'nobody'/);
  assert.ok((await names(page)).includes("node1"));
});

test("the details name the place of the selection and of its neighbours", async (context) => {
  const snapshot = lab(Date.now(), { name: "MF0;east:MQM8700/U1" });
  snapshot.devices[1].details = { rack: "N2" };
  snapshot.devices[4].details = { rack: "B07" };
  const { page } = await shown(context, await started(context, empty, snapshot), "#/map");
  await page.getByRole("combobox", { name: "Find a host or a switch" }).fill("B07");
  await page.getByRole("option", { name: /^node3.*rack B07/ }).click();
  await selected(page, "node3");
  assert.match(await details(page).textContent(), /^node3In rack B07\. .*eastrack N2/);
});

test("a click selects, and the zoom outlasts that, the colouring and a fault", async (context) => {
  const server = await started(context, empty, lab(Date.now() - 60_000));
  const { page, faults } = await shown(context, server, "#/map");
  const whole = await middleOf(page, "node2");
  await press(page, "+", "ArrowLeft", "ArrowLeft");
  const zoomed = await middleOf(page, "node2");
  assert.ok(Math.abs(zoomed - whole) > 20);
  assert.ok(!(await names(page)).includes("node4"));
  const { y } = (await boxesOf(page, ".map .name")).find(({ text }) => text === "node2");
  await page.mouse.click(zoomed, y - 10);
  await selected(page, "node2");
  assert.equal(await middleOf(page, "node2"), zoomed);
  await page.getByLabel("Colour by").selectOption("load");
  await page.getByRole("button", { name: "Show", exact: true }).click();
  await page.getByText("load not read").waitFor();
  await settled(page);
  assert.equal(await middleOf(page, "node2"), zoomed);
  await server.api("snapshots", labWithout(Date.now(), ["node2"]));
  await page.locator(".map .mark").waitFor();
  assert.equal(await middleOf(page, "node2"), zoomed);

  await page.mouse.move(zoomed + 200, y);
  await page.mouse.down();
  await page.mouse.move(zoomed + 170, y, { steps: 2 });
  await page.mouse.up();
  await drawn(page);
  assert.equal(await middleOf(page, "node2"), zoomed - 30, "a drag moves the map");

  await open(page, "#/map?select=node4");
  assert.deepEqual(await names(page, ".chosen"), ["node4"], "a selection out of view is brought into it");
  assert.ok(!(await names(page)).includes("node1"));
  assert.deepEqual(faults, []);
});

test("a path has its hops and its verdict, and a broken one is red", async (context) => {
  const server = await started(context, empty, lab(Date.now() - 60_000));
  const { page } = await shown(context, server, "#/map?a=node1&b=node4");
  assert.match(await page.locator(".verdict.ok h2").textContent(), /^node1 reaches node4 in 3 hops/);
  const [lit, red] = await pixelsOf(page, "accent", "failed");
  assert.ok(lit > 300 && red === 0, `${lit} ${red}`);
  await server.api("snapshots", labWithout(Date.now(), ["node4"]));
  await page.locator(".verdict.critical").getByText("node1 does not reach node4.").waitFor();
  const hops = await details(page).locator(".cable .badge").allTextContents();
  assert.deepEqual(hops, ["✓healthy", "✓healthy", "✕failed"]);
  const [stillLit, nowRed] = await pixelsOf(page, "accent", "failed");
  assert.ok(stillLit < lit && nowRed > 300, `${stillLit} ${nowRed}`);
});

test("no mark hides another on a phone, and each fault is behind one", async (context) => {
  const crowded = (time, state) => {
    const snapshot = lab(time);
    for (const [index, { ports }] of snapshot.devices.slice(0, 2).entries()) {
      const [sound] = ports.slice(-1);
      for (let port = 10; port < 22; port++) {
        const remote = { device: snapshot.devices[1 - index].id, port: `${port}` };
        ports.push({ ...(state === "up" && { ...sound, remote }), fabric: "infiniband", port: `${port}`, state });
      }
    }
    return snapshot;
  };
  const server = await started(context, empty, crowded(Date.now() - 60_000, "up"), crowded(Date.now(), "down"));
  const options = { colorScheme: "dark", viewport: { width: 390, height: 800 } };
  const { page } = await shown(context, server, "#/map?select=leaf1", options);
  await assertNothingCovers(page);
  const counts = (await page.locator(".map .mark").allTextContents()).map((text) => Number(text.slice(1)) || 1);
  assert.equal(
    counts.reduce((sum, count) => sum + count),
    12,
  );
  await page.locator(".map button.mark").first().press("Enter");
  const several = counts.find((count) => count > 1);
  assert.equal(await page.locator("#map-mark:focus").getByRole("link").count(), several);
  assert.deepEqual(await axeViolations(page), []);
  assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"));
});

withCapture(
  "on Selene a host's leaves are named, and zooming ends among nodes",
  "selene-compute-hdr-2021.txt",
  async (context, server) => {
    const { page, faults } = await shown(context, server, "#/map?select=luna-0257");
    const leaves = await neighbours(page);
    assert.equal(leaves.length, 8);
    assert.deepEqual((await names(page, ".near")).sort(), leaves.sort());
    await press(page, ...Array(12).fill("+"));
    assert.deepEqual(await names(page, ".chosen"), ["luna-0257"]);
    const hosts = (await boxesOf(page, ".map .name")).filter(({ text }) => text.startsWith("luna-"));
    const row = hosts.sort((a, b) => a.x - b.x).map(({ text }) => text);
    assert.ok(row.length >= 5 && row.length <= 10, row.join());
    assert.deepEqual(row, row.toSorted());
    assert.equal(await page.locator(".map .tier").count(), 4);
    await assertNothingCovers(page);
    assert.deepEqual(faults, []);
  },
);

withCapture(
  "Sequoia's eight switches of one name are told apart",
  "sequoia-ndr-2025-03-31.ibdiagnet.txt",
  async (context, server) => {
    const { page } = await shown(context, server, "#/map");
    assert.equal(new Set((await names(page)).filter((name) => /^Quantum-2 …\w{6}$/.test(name))).size, 8);
    await open(page, "#/map?select=0xfc6a1c030091cf00");
    await selected(page, "Quantum-2 Mellanox Technologies (0xfc6a1c030091cf00)");
  },
);
