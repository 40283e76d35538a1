// What an operator meets in a shift: silences, times, searches, long lists and outages.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, before, test } from "node:test";
import {
  alertmanager,
  axeViolations,
  boxOf,
  eventually,
  lab,
  launch,
  mayMount,
  nginx,
  open,
  serve,
  settled,
  visit,
} from "./support.js";

const folder = mkdtempSync(`${tmpdir()}/fabscope-`);
const empty = ["serve", "--probe", "none"];
let browser, demo, cable, incident;

before(async () => {
  [browser, demo] = await Promise.all([launch(), serve(["demo"], undefined, { TZ: "Asia/Tokyo" })]);
  [cable] = (await demo.api("links?status=failed&fabric=infiniband&sort=since")).items;
  [incident] = (await demo.api(`show?thing=${cable.id}`)).incidents;
});
after(async () => {
  await Promise.all([browser.close(), demo.stop()]);
  rmSync(folder, { recursive: true });
});

async function started(context, ...args) {
  const server = await serve(...args);
  context.after(server.stop);
  return server;
}

async function at(context, server, address, options) {
  const { page } = await visit(browser, server, address, options);
  context.after(() => page.close());
  return page;
}

const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();
const text = (page) => page.locator("main").textContent();
const query = (page) => Object.fromEntries(new URLSearchParams(page.url().split("?")[1]));
const active = async () => (await demo.api("silences?state=active")).items;
const hourMs = 3_600_000;

test("a silence of everything shows its scope before one incident's button ends it", async (context) => {
  await demo.api("silences", { all: "true", for: "1h", reason: "<b>works</b>" });
  const page = await at(context, demo, "#/silences");
  assert.match(await text(page), /everything.*<b>works<\/b>/);
  assert.deepEqual(await axeViolations(page), []);
  await open(page, `#/incident/${incident.id}`);
  await page.getByRole("button", { name: "End the silence" }).click();
  await page.getByText(/It is for everything. Ending it lets the alerts of \d+ incidents go out/).waitFor();
  assert.equal((await active()).length, 1);
  await page.getByRole("button", { name: "End it for all" }).click();
  await page.getByLabel("Reason").waitFor();
  assert.deepEqual(await active(), []);
});

test("a silence has any length, is made once, and is in sight on a phone", async (context) => {
  const page = await at(context, demo, `#/incident/${incident.id}`, { viewport: { width: 390, height: 844 } });
  const button = page.getByRole("button", { name: "Silence" });
  assert.ok((await boxOf(button)).y < 844);
  await page.getByLabel("Reason").fill("ticket");
  await page.getByLabel("For", { exact: true }).fill("2h");
  await button.dblclick();
  await page.getByText(/^Silenced until/).waitFor();
  const silences = await active();
  assert.deepEqual(
    silences.map(({ starts, ends }) => Date.parse(ends) - Date.parse(starts)),
    [2 * hourMs],
  );
  await fetch(`${demo.url}/api/v1/silences/${silences[0].id}`, { method: "DELETE" });
});

/** A page on the one incident of a server that changes only when it is told to. */
async function atQuietIncident(context) {
  const server = await started(context, empty);
  await server.api("snapshots", lab(Date.now() - 1000));
  await server.api("snapshots", lab(Date.now(), { state: "down" }));
  const [{ id }] = (await server.api("incidents")).items;
  const page = await at(context, server, `#/incident/${id}`);
  const news = (text) => server.api(`incidents/${id}/notes`, { text });
  return { server, id, page, news };
}

/** Makes the page wait for each answer whose address holds `part`, until the function that this returns is called. */
async function withhold(page, part) {
  await page.evaluate((own) => {
    const { fetch: plain } = globalThis;
    const gate = new Promise((resolve) => (globalThis.letPass = resolve));
    globalThis.fetch = async (address, options) => {
      const answer = await plain(address, options);
      if (!address.includes(own)) return answer;
      globalThis.isWithheld = true;
      return gate.then(() => answer);
    };
  }, part);
  return () => page.evaluate("letPass()");
}

test("the second half of a double click does not press the button that has taken the first one's place", async (context) => {
  const { server, id, page } = await atQuietIncident(context);
  const secondClick = (name) =>
    page.getByRole("button", { name }).evaluate((button) => {
      button.dispatchEvent(new globalThis.MouseEvent("click", { bubbles: true, cancelable: true, detail: 2 }));
    });
  await page.getByLabel("Your name").fill("Ada");
  await page.getByLabel("Reason").fill("ticket");
  await page.getByRole("button", { name: "Silence" }).click();
  await secondClick("End the silence");
  assert.match(await text(page), /, by Ada/);
  await secondClick("I am on it");
  await page.getByLabel("Hand it to").fill("technicians");
  await page.getByRole("button", { name: "Assign" }).click();
  await page.getByRole("heading", { name: "technicians has had it since" }).waitFor();
  assert.equal((await server.api("silences?state=active")).items.length, 1);
  assert.equal((await server.api(`incidents/${id}`)).notes.length, 1);
});

test("what is typed while an update is on its way stays", async (context) => {
  const { page, news } = await atQuietIncident(context);
  const letPass = await withhold(page, "silences");
  await news("a colleague's note");
  await eventually(() => page.evaluate("globalThis.isWithheld"));
  await page.getByLabel("Reason").fill("ticket");
  await letPass();
  await page
    .getByText(/Updates are held back|a colleague's note/)
    .locator("visible=true")
    .waitFor();
  assert.equal(await page.getByLabel("Reason").inputValue(), "ticket");
});

test("an update that arrives between a press and its release does not swallow the click", async (context) => {
  const { page, news } = await atQuietIncident(context);
  const letPass = await withhold(page, "silences");
  await news("a colleague's note");
  await eventually(() => page.evaluate("globalThis.isWithheld"));
  await page.getByRole("link", { name: "Show on the map" }).hover();
  await page.mouse.down();
  await letPass();
  await page.waitForTimeout(200);
  await page.mouse.up();
  await eventually(async () => page.url().includes("#/map"));
});

test("a redraw keeps the scroll, the zoom and a choice", async (context) => {
  const page = await at(context, demo, "#/link/leaf0001%2F4");
  const plot = page.getByRole("group", { name: "Traffic" });
  await plot.getByText("capacity").waitFor();
  await plot.scrollIntoViewIfNeeded();
  const { x, y } = await boxOf(plot.locator(".u-over"));
  await page.mouse.move(x + 100, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + 200, y + 50, { steps: 3 });
  await page.mouse.up();
  await page.locator("[data-zoomed]").nth(1).waitFor();
  const scrolled = await page.evaluate("scrollY");
  assert.ok(scrolled > 0);
  const old = await plot.elementHandle();
  const news = () => demo.api("silences", { hosts: "gpu0020", for: "1s", reason: "news" });
  await news();
  await page.waitForFunction((element) => !element.isConnected, old);
  await page.locator("[data-zoomed]").nth(1).waitFor();
  assert.equal(await page.evaluate("scrollY"), scrolled);

  await open(page, "#/links");
  await page.getByRole("combobox", { name: "Fabric" }).selectOption("pcie");
  await news();
  await page.getByText("Updates are held back").waitFor();
  assert.equal(await page.getByRole("combobox", { name: "Fabric" }).inputValue(), "pcie");
});

test("a typed time is UTC whatever the server's zone, and the address has it absolute", async (context) => {
  const page = await at(context, demo, "#/triage");
  const since = new Date(Math.floor((Date.now() - 2 * hourMs) / 60_000) * 60_000).toISOString();
  await page.getByLabel("Hosts").fill("gpu0004");
  await page.getByLabel("Since (UTC)").fill(since.slice(0, 16).replace("T", " "));
  await page.getByRole("button", { name: "Triage" }).click();
  await page
    .getByRole("heading", { name: /suspect/ })
    .first()
    .waitFor();
  assert.equal(Date.parse(query(page).since), Date.parse(since));
  assert.ok(Math.abs(Date.parse(query(page).until) - Date.now()) < 60_000);

  await open(page, "#/changes?at=5h&since=2h");
  const { at: moment, since: from, until } = query(page);
  assert.equal(Date.parse(moment) - Date.parse(from), 2 * hourMs);
  assert.equal(until, moment);
  assert.equal(await page.locator("main > .complaint").count(), 0);
  await page.getByLabel("Go to a time").fill(since.slice(0, 16).replace("T", " "));
  await page.keyboard.press("Enter");
  await page.getByText(`As it was at ${since.slice(0, 16).replace("T", " ")}`).waitFor();
});

test("the slider takes a view's period along, and keeps its length", async (context) => {
  const page = await at(context, demo, "#/changes?since=2h");
  const endsAt = async (isRight) => {
    await eventually(async () => isRight(query(page)));
    assert.equal(Date.parse(query(page).until) - Date.parse(query(page).since), 2 * hourMs);
    await settled(page);
  };
  await page.getByRole("slider").fill("250");
  await endsAt(({ at: moment, until }) => Math.abs(Date.parse(until) - Date.parse(moment)) <= 1000);
  await page.getByRole("link", { name: "Back to now" }).click();
  await endsAt(({ at: moment, until }) => !moment && Math.abs(Date.parse(until) - Date.now()) < 60_000);
});

test("the saved report has the very words of the one on screen, and no code", async (context) => {
  const page = await at(context, demo, "#/reports?since=20h");
  // Playwright is not told of Firefox's downloads, so the file is taken on its way out.
  const { name, shown, saved } = await page.evaluate(async () => {
    let file;
    URL.createObjectURL = (blob) => ((file = blob), "#");
    const link = await new Promise((resolve) => {
      globalThis.HTMLAnchorElement.prototype.click = function () {
        resolve(this);
      };
      [...document.querySelectorAll("button")].find(({ textContent }) => textContent === "Save as HTML").click();
    });
    const screen = document.querySelector("article").cloneNode(true);
    for (const sign of screen.querySelectorAll(".sign")) sign.remove();
    const wordsOf = (root) => [...root.querySelectorAll("h1, h2, p, th, td, figcaption")].map((one) => one.textContent);
    const paper = new globalThis.DOMParser().parseFromString(await file.text(), "text/html");
    return { name: link.download, shown: wordsOf(screen), saved: wordsOf(paper) };
  });
  assert.match(name, /^report-\d{4}-\d\d-\d\d-to-\d{4}-\d\d-\d\d\.html$/);
  assert.deepEqual(saved, shown);
  for (const words of ["Trend", "xGMI", "Repeat offenders", "Watchlist"]) assert.ok(shown.includes(words), words);
  assert.doesNotMatch(shown.join("\n"), /xgmi|[a-z]_[a-z]|\dT\d|^i[0-9a-f]{12}$/m);
});

test("on a phone no wide table scrolls sideways, no control is clipped and no date is broken", async (context) => {
  const page = await at(context, demo);
  const onPhone = [
    "inventory",
    "inventory?kind=switch",
    "traffic",
    "link/leaf0001%2F4",
    "reports",
    "cabling",
    "silences",
    "incidents",
  ];
  for (const [view, width] of [...onPhone.map((own) => [own, 360]), ["cabling", 1366], ["silences", 1366]]) {
    await page.setViewportSize({ width, height: 800 });
    await open(page, `#/${view}`);
    const faults = await page.evaluate(() => {
      const all = (selector) => [...document.querySelectorAll(`main ${selector}`)];
      const isClipped = (control) => {
        const free = control.cloneNode(true);
        free.style.cssText = "position: absolute; width: auto; height: auto";
        control.after(free);
        const lacks = free.offsetWidth > control.offsetWidth + 1;
        free.remove();
        return lacks || control.scrollHeight > control.clientHeight;
      };
      const breaks = ({ firstChild: own }) => {
        const found = own?.nodeValue?.match(/\d{4}-\d\d-\d\d\s[\d:]+\sUTC/);
        if (!found) return false;
        const range = document.createRange();
        range.setStart(own, found.index);
        range.setEnd(own, found.index + found[0].length);
        return range.getClientRects().length > 1;
      };
      return [
        ...all(".scroll").filter((box) => box.scrollWidth > box.clientWidth),
        ...all(":is(select, [type=file])").filter(isClipped),
        ...all("*").filter(breaks),
      ].map((one) => one.outerHTML.slice(0, 100));
    });
    assert.deepEqual(faults, [], view);
  }
});

test("the future, and the time before an incident, are named as such", async (context) => {
  const page = await at(context, demo, `#/?at=${new Date(Date.now() + hourMs).toISOString()}`);
  assert.match(await text(page), /That is in the future/);
  await open(page, `#/incident/${incident.id}?at=${new Date(Date.parse(incident.opened) - hourMs).toISOString()}`);
  assert.match(await text(page), /It began at /);
  await page.getByRole("link", { name: "Show it as it began" }).click();
  await heading(page, cable.a.name);
});

test("readings that are old say so, and a saved report fits a phone", async (context) => {
  const server = await started(context, empty);
  await server.api("snapshots", lab(Date.now() - 5 * hourMs));
  const page = await at(context, server, "#/inventory", { viewport: { width: 360, height: 800 } });
  await page.getByText(/^Now, as last read at/).waitFor();
  writeFileSync(`${folder}/report.html`, await (await fetch(`${demo.url}/api/v1/report?format=html`)).text());
  await page.goto(`file://${folder}/report.html`);
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
});

test("a search suggests, and marks the very thing", async (context) => {
  const page = await at(context, demo, "#/search?q=gpu002");
  assert.deepEqual((await page.locator(".rows a").allTextContents()).slice(0, 2), ["gpu0002", "gpu0020"]);
  await open(page, "#/search?q=laef0001");
  assert.deepEqual(await page.locator(".rows a").allTextContents(), ["leaf0001"]);
  const { devices } = await demo.api("show?thing=gpu0019");
  const adapter = devices.find(({ name }) => name.endsWith("mlx5_3"));
  await page.goto(`${demo.url}/#/search?q=${adapter.id.slice(3)}`);
  await heading(page, "gpu0019");
  const row = page.getByRole("row").filter({ has: page.locator("mark") });
  assert.match(await row.textContent(), /degraded.*PCIe, 4x.*mlx5_3\/1/);
  assert.deepEqual(await axeViolations(page), []);

  const [narrow] = (await demo.api("links?fabric=pcie&host=gpu0019&status=degraded")).items;
  const slot = [narrow.a, narrow.b].find(({ port }) => port !== "pcie").port;
  assert.ok((await demo.api(`search?q=${slot.slice(5)}&limit=1000`)).items.some(({ id }) => id === narrow.id));

  const server = await started(context, empty);
  const snapshot = lab(Date.now());
  snapshot.devices[3].aliases = ["pci:node2/0000:3b:00.0"];
  await server.api("snapshots", snapshot);
  await page.goto(`${server.url}/#/search?q=3B:00.0`);
  await heading(page, "node2");
  assert.match(await page.locator("mark").first().textContent(), /mlx5_0/);
});

test("a long list turns its pages from the top, in both directions", async (context) => {
  const page = await at(context, demo, "#/links");
  await page.getByRole("link", { name: "Next page" }).click();
  await page.getByText("101-200 of 3,468").waitFor();
  await settled(page);
  await page.locator(`main:not([style*="min-height"])`).waitFor();
  for (let frame = 0; frame < 3; frame++) await page.evaluate("new Promise(requestAnimationFrame)");
  assert.equal(await page.evaluate("scrollY"), 0);
  const second = await page.locator("tbody").textContent();
  await page.getByRole("link", { name: "Next page" }).click();
  await page.getByText("201-300 of").waitFor();
  await page.getByRole("link", { name: "Previous page" }).click();
  await page.getByText("101-200 of").waitFor();
  assert.equal(await page.locator("tbody").textContent(), second);
});

test("an address that names nothing, or a host as a device, is understood", async (context) => {
  const page = await at(context, demo, "#/incident/");
  assert.match(await text(page), /names no incident/);
  await open(page, "#/device/");
  assert.match(await text(page), /names no device/);
  await open(page, "#/device/gpu0004");
  await heading(page, "gpu0004");
});

test("a past triage leads to the state and the jobs of then", async (context) => {
  const server = await started(context, empty);
  const now = Date.now();
  for (const [ago, state] of [
    [5, "up"],
    [4, "down"],
    [3, "down"],
    [1, "down"],
    [0, "up"],
  ])
    await server.api("snapshots", lab(now - ago * hourMs, { state }));
  await server.api("jobs", { id: "later", hosts: "node[1-4]", time: "2h" });
  const page = await at(context, server, "#/triage?hosts=node[1-4]&since=270m&until=3h");
  assert.doesNotMatch(await text(page), /later/);
  await page
    .getByRole("group", { name: /^Suspects/ })
    .getByRole("link")
    .click();
  await page.locator("main > .actions .badge.failed").waitFor();
  assert.doesNotMatch(await text(page), /Jobs: later/);
});

test("a link plots any counter that rose, and a switch shows its real panel", async (context) => {
  const server = await started(context, empty);
  for (const [ago, errors] of [
    [120_000, 0],
    [60_000, 5],
    [0, 9],
  ]) {
    const snapshot = lab(Date.now() - ago, { name: "leaf1" });
    const { ports } = snapshot.devices[0];
    Object.assign(snapshot.devices[0], { model: "0x2c9:0xd2f2", details: { firmware: "31.2012.1024" } });
    Object.assign(ports[0], { label: "1/1/2", counters: { symbol_errors: 0, rcv_remote_errors: errors } });
    ports.push(
      { fabric: "infiniband", port: "9", state: "disabled" },
      { fabric: "infiniband", port: "10", label: "1/5/2", state: "down" },
    );
    await server.api("snapshots", snapshot);
  }
  const page = await at(context, server, "#/device/0x1");
  await heading(page, "leaf1 (ib:0x0000000000000001)");
  await page.getByTitle("Port 9: disabled").waitFor();
  assert.match(await text(page), /Quantum-2 · firmware 31.2012.1024/);
  await page.getByTitle("Port 1/5/2 (number 10): unused").waitFor();
  await page.getByRole("link", { name: /^Port 1\/1\/2/ }).click();
  await page.getByRole("group", { name: "Errors" }).getByText("rcv remote errors").waitFor();
  await open(page, "#/cabling");
  assert.match(await text(page), /0 of 4 hosts and \d of 2 leaves were compared/);
});

test("behind nginx, an outage keeps the page and a banner in sight, and ends by itself", async (context) => {
  const server = await started(context, ["demo"]);
  const front = await nginx(server.url);
  context.after(front.stop);
  const page = await at(context, front, "#/links");
  await server.stop();
  await page.getByRole("link", { name: "Next page" }).click();
  const banner = page.getByRole("alert").getByText(/a proxy answered 502. What is shown is as of/);
  await banner.waitFor();
  assert.equal(Math.round((await boxOf(banner)).y), 0);
  assert.ok((await page.evaluate("scrollY")) > 0);
  assert.equal(await page.locator("tbody tr").count(), 100);
  await started(context, ["demo"], new URL(server.url).host);
  await page.getByText(/^101-200 of/).waitFor();
  await banner.waitFor({ state: "hidden" });
});

test("signing in while the server is down works once it is back", async (context) => {
  writeFileSync(`${folder}/token`, "a-long-enough-secret\n");
  const guarded = [...empty, "--token-file", `${folder}/token`];
  const server = await started(context, guarded);
  const page = await at(context, server);
  await server.stop();
  await page.keyboard.type("a-long-enough-secret\n");
  await page
    .getByRole("alert")
    .getByText(/cannot be reached/)
    .waitFor();
  await started(context, guarded, new URL(server.url).host);
  await heading(page, "No link has been read yet.");
});

test("an incident is taken on one page, and another shows it at once, as text", async (context) => {
  const overview = await at(context, demo);
  const page = await at(context, demo, `#/incident/${incident.id}`);
  await page.getByLabel("Your name").fill("Zoë <i>");
  await page.getByLabel("Note").fill("<img src=x> reseating");
  await page.getByRole("button", { name: "I am on it" }).click();
  await page.getByRole("heading", { name: "Zoë <i> has had it since" }).waitFor();
  await overview.getByText("Taken by Zoë <i>").waitFor();
  await page.getByLabel("Note").fill("bring a ladder");
  await page.getByLabel("Hand it to").fill("technicians");
  await page.getByRole("button", { name: "Assign" }).click();
  await page.getByRole("heading", { name: "technicians has had it since" }).waitFor();
  assert.match(
    await text(page),
    /by Zoë <i>.*It went to technicians. bring a ladder.*Zoë <i> took it. <img src=x> reseating/,
  );
  assert.equal(await page.locator("main img, main i").count(), 0);
  assert.deepEqual(await axeViolations(page), []);
  await page.getByRole("button", { name: "Give it up" }).click();
  await page.getByRole("heading", { name: "Nobody has taken it" }).waitFor();
});

test("a silence that is made and ended here stops and restarts the alert", { skip: !mayMount }, async (context) => {
  const manager = await alertmanager();
  context.after(manager.stop);
  const server = await started(context, [...empty, "--alertmanager", manager.url]);
  const firing = async () => (await (await fetch(`${manager.url}/api/v2/alerts`)).json()).length;
  await server.api("snapshots", lab(Date.now() - 1000));
  await server.api("snapshots", lab(Date.now(), { state: "down" }));
  await eventually(async () => (await firing()) === 1);
  const [{ id }] = (await server.api("incidents")).items;
  const page = await at(context, server, `#/incident/${id}`);
  await page.getByLabel("Reason").fill("ticket");
  await page.getByRole("button", { name: "Silence" }).click();
  await eventually(async () => (await firing()) === 0);
  await page.getByRole("button", { name: "End the silence" }).click();
  await eventually(async () => (await firing()) === 1);
});

test("the busiest links and the queues are those of the API", async (context) => {
  const page = await at(context, demo, "#/traffic?since=1h&fabric=infiniband");
  const [busiest] = (await demo.api(`top?${new URLSearchParams(query(page))}`)).items;
  const [queue] = (await demo.api(`congestion?${new URLSearchParams(query(page))}`)).items;
  const first = page.getByRole("group", { name: "The busiest links" }).getByRole("row").nth(1);
  assert.ok((await first.textContent()).includes(`${Math.round(busiest.share * 100)}%`));
  assert.ok((await text(page)).includes(queue.text));
  assert.deepEqual(await axeViolations(page), []);
  await first.getByRole("link").click();
  await heading(page, busiest.from.name);
});

test("a job has its account, and says what was not read", async (context) => {
  const server = await started(context, empty);
  await server.api("snapshots", lab(Date.now() - hourMs));
  await server.api("jobs", { id: "train-7", hosts: "node[1-4]", time: "30m" });
  await server.api("snapshots", lab(Date.now()));
  const page = await at(context, server, "#/jobs");
  await page.getByRole("link", { name: "train-7" }).click();
  await heading(page, "Job train-7");
  assert.match(await text(page), /on 4 hosts.*still running.*No traffic was read of node1.*All adaptersnot read/);
  assert.deepEqual(await axeViolations(page), []);
});

test("a plan is compared, a bad one is named, and places stay text", async (context) => {
  writeFileSync(`${folder}/room.csv`, "Name,Rack\nleaf1,<img src=x>\nleaf2,B07\n");
  writeFileSync(`${folder}/site.toml`, "[site]\nname = '<i>East</i>'\nplaces = 'room.csv'\n");
  const server = await started(context, [...empty, "--config", `${folder}/site.toml`]);
  await server.api("snapshots", lab(Date.now() - 2000));
  await server.api("snapshots", lab(Date.now() - 1000, { state: "down" }));
  const page = await at(context, server, "#/cabling");
  const choose = (content) => {
    writeFileSync(`${folder}/plan.csv`, content);
    return page.getByLabel("Compare with a plan").setInputFiles(`${folder}/plan.csv`);
  };
  await choose("nonsense\n");
  await page.getByText(/no row has headings/).waitFor();
  await choose("Von,Buchse,Nach,Dose\nleaf1,7,leaf2,7\n");
  await page.getByText(/Found A 'Von', B 'Buchse'/).waitFor();
  await page.getByLabel("Columns").fill("Von,Buchse,C,D");
  await page.getByRole("button", { name: "Read the plan" }).click();
  await page.getByText("Of the plan's 1 cable, 1 match").waitFor();
  const workbook = new URL("../fixtures/plan.xlsx", import.meta.url).pathname;
  await page.getByLabel("Compare with a plan").setInputFiles(workbook);
  await page.getByText("Of the plan's 8 cables").waitFor();
  await choose("From,From port,To,To port\nleaf1,7,leaf2,7\nleaf1,1,node2,1\n");
  await page.getByText("Of the plan's 2 cables, 1 match, 1 do not").waitFor();
  assert.deepEqual(await axeViolations(page), []);
  const [{ id }] = (await server.api("incidents")).items;
  for (const address of ["#/work", `#/work?at=${new Date().toISOString()}`, `#/incident/${id}`, "#/link/leaf1%2F8"]) {
    await open(page, address);
    assert.match(await text(page), /rack <img src=x>.*rack B07/);
    assert.deepEqual(await axeViolations(page), []);
  }
  await open(page, "#/reports");
  assert.match(await text(page), /of <i>East<\/i> from.*This one \(partly unwatched\)at least 1/);
  assert.equal(await page.locator("main img, main p i").count(), 0);
  assert.deepEqual(await axeViolations(page), []);
});

test("the inventory finds the adapter that an upgrade missed", async (context) => {
  const page = await at(context, demo, "#/inventory");
  const first = page.getByRole("group", { name: "Items" }).locator("tbody tr").first();
  assert.notEqual(await first.locator("td").last().textContent(), "", "a noted item is first");
  await page.getByRole("combobox", { name: "Notes" }).selectOption("firmware_differs");
  await page.getByRole("button", { name: "Filter" }).click();
  const rows = page.getByRole("group", { name: "Items" }).locator("tbody tr");
  await rows.nth(1).waitFor({ state: "detached" });
  const [item] = (await demo.api("inventory?note=firmware_differs")).items;
  assert.ok((await rows.textContent()).includes(item.notes[0].text));
  assert.deepEqual(await axeViolations(page), []);
  await page.goto(`${demo.url}/#/search?q=${item.serial}`);
  await heading(page, item.host);
});
