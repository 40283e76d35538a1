// Servers on loopback, and a headless browser that notes whatever a page should never do.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import process from "node:process";

const require = createRequire(new URL("../../web/page/", import.meta.url));
const { chromium, firefox } = require("playwright-core");

export const program = `${process.env.BUILD}/fabscope`;

const children = [];
process.on("exit", () => children.forEach((child) => child.kill()));

const freePort = () => Number(execFileSync(new URL("../tools/free-ports", import.meta.url).pathname));

/** A test may stop it, and start another at its address. */
export async function serve(args, listen = `127.0.0.1:${freePort()}`, env = {}) {
  const child = spawn(program, [...args, "--listen", listen], {
    stdio: ["ignore", "ignore", "pipe"],
    env: { ...process.env, ...env },
  });
  children.push(child);
  const ended = once(child, "exit");
  let log = "";
  const url = await new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => {
      const found = /listening on (http:[^;\s]+);/.exec((log += text));
      if (found) resolve(found[1]);
    });
    ended.then(() => reject(new Error(log)));
  });
  await eventually(async () => (await fetch(`${url}/readyz`)).ok).catch(() => {
    child.kill();
    throw new Error(`The server never became ready: ${log}`);
  });
  const api = async (path, body) =>
    (await fetch(`${url}/api/v1/${path}`, body && { method: "POST", body: JSON.stringify(body) })).json();
  return { url, api, stop: () => (child.kill(), ended) };
}

const installed = (name) =>
  execFileSync("sh", ["-c", `command -v ${name}`])
    .toString()
    .trim();

/** Chromium, or Firefox with PAGE_BROWSER=firefox. */
export function launch({ webGl = true } = {}) {
  if (process.env.PAGE_BROWSER === "firefox")
    return firefox.launch({
      channel: "moz-firefox",
      executablePath: installed("firefox-esr"),
      // With no display it refuses WebGL, unless it is told to draw with Mesa's software renderer.
      firefoxUserPrefs: { [webGl ? "webgl.force-enabled" : "webgl.disabled"]: true },
      env: { ...process.env, LIBGL_ALWAYS_SOFTWARE: "1", EGL_PLATFORM: "surfaceless", MOZ_WEBGL_FORCE_EGL: "1" },
    });
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? installed("chromium"),
    args: [
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      ...(webGl ? ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"] : ["--disable-3d-apis"]),
    ],
  });
}

/** `faults` gathers errors in the console, and requests to anywhere but the server. */
export async function visit(browser, server, address = "", options = {}) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 800 }, ...options });
  const faults = [];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("request", (request) => new URL(request.url()).origin !== server.url && faults.push(request.url()));
  await page.goto(`${server.url}/${address}`);
  await settled(page);
  return { page, faults };
}

export function settled(page) {
  return page.locator("main:not([aria-busy]) h1").waitFor();
}

/** Goes to another view without loading the page again. */
export async function open(page, address) {
  await page.evaluate(
    (hash) =>
      new Promise((resolve) => {
        addEventListener("hashchange", () => resolve(), { once: true });
        location.hash = hash;
      }),
    address,
  );
  await settled(page);
}

export async function axeViolations(page) {
  await page.evaluate(require("axe-core").source);
  const { violations } = await page.evaluate("axe.run()");
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

/** Two switches with two hosts each, and two cables between them. */
export function lab(time, { name = "leaf2", state = "up" } = {}) {
  const port = (number, device, far, own = "up") => ({
    fabric: "infiniband",
    port: `${number}`,
    state: own,
    ...(own === "up" && {
      remote: { device, port: `${far}` },
      width: 4,
      lane_gbps: 50,
      counters: { symbol_errors: 0 },
    }),
  });
  const guid = (number) => `ib:0x${number.toString(16).padStart(16, "0")}`;
  const switches = ["leaf1", name].map((own, index) => ({
    id: guid(index + 1),
    kind: "switch",
    name: own,
    ports: [
      port(1, guid(16 + 2 * index), 1),
      port(2, guid(17 + 2 * index), 1),
      port(7, guid(2 - index), 7),
      port(8, guid(2 - index), 8, state),
    ],
  }));
  const adapters = [0, 1, 2, 3].map((index) => ({
    id: guid(16 + index),
    kind: "adapter",
    name: `node${index + 1} mlx5_0`,
    host: `node${index + 1}`,
    ports: [port(1, guid(1 + (index >> 1)), 1 + (index % 2))],
  }));
  return { schema: 1, source: "lab", time: new Date(time).toISOString(), devices: [...switches, ...adapters] };
}

const servers = `${process.env.BUILD}/servers`;

export async function eventually(isSo) {
  for (let tries = 0; !(await isSo().catch(() => false)); tries++) {
    if (tries > 300) throw new Error(`It never came to ${isSo}`);
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

/** Where it is. An element that a redraw has just replaced has no box, so this asks again. */
export async function boxOf(locator) {
  let box = null;
  await eventually(async () => (box = await locator.boundingBox()));
  return box;
}

/** One of Debian's unpacked servers. `command` gets a folder of its own and a free port. */
async function unpacked(command) {
  const folder = mkdtempSync(`${tmpdir()}/fabscope-`);
  const port = freePort();
  const [name, ...args] = command(folder, port);
  const child = spawn(name, args, { cwd: folder, stdio: "ignore" });
  children.push(child);
  const ended = once(child, "exit");
  const url = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(url));
  return { url, stop: () => (child.kill(), ended.then(() => rmSync(folder, { recursive: true }))) };
}

export function nginx(target) {
  return unpacked((folder, port) => {
    const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${folder};`);
    writeFileSync(
      `${folder}/nginx.conf`,
      `daemon off; master_process off; pid ${folder}/pid; events {}
       http { access_log off; ${scratch.join(" ")}
         server { listen 127.0.0.1:${port};
           location / { proxy_pass ${target}; proxy_set_header X-Forwarded-For $remote_addr; } } }`,
    );
    return [`${servers}/usr/sbin/nginx`, "-e", "stderr", "-c", `${folder}/nginx.conf`];
  });
}

const ownMounts = ["unshare", "--map-root-user", "--mount"];
export const mayMount = spawnSync(ownMounts[0], [...ownMounts.slice(1), "true"]).status === 0;

/** It reads its templates from a fixed path. */
export function alertmanager() {
  return unpacked((folder, port) => {
    writeFileSync(`${folder}/am.yml`, "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
    const script = `mount --bind "$0/usr/share" /usr/share && exec "$0/usr/bin/prometheus-alertmanager" \\
      --config.file am.yml --storage.path . --web.listen-address 127.0.0.1:${port} --cluster.listen-address=`;
    return [...ownMounts, "sh", "-c", script, servers];
  });
}
