// Drives code-server through Chromium for the Go tests in test/editors. Each line of input is one call,
// [name, ...arguments], and each line of output is its answer, {value} or {error}.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { chromium } from "playwright-core";
import { gestures } from "./gestures.mjs";

const patience = 120_000;
const [chromiumPath, folder, ...serverArguments] = process.argv.slice(2);

const server = spawn("code-server", [...serverArguments, "--auth", "none", "--bind-addr", "127.0.0.1:0"], { detached: true, stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => process.kill(-server.pid, "SIGKILL"));
process.on("SIGTERM", () => process.exit(1));
const listening = new Promise((resolve, reject) => {
  createInterface(server.stdout).on("line", (line) => {
    const address = /listening on (http:\S+)/.exec(line)?.[1];
    if (address) resolve(address);
  });
  once(server, "exit").then(() => reject(new Error("code-server ended")));
});

const browser = await chromium.launch({
  executablePath: chromiumPath,
  timeout: patience,
  args: [
    "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1",
    ...["no-proxy-server", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"].map((flag) => `--${flag}`),
  ],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(patience);
const requested = [];
page.on("request", (request) => requested.push(request.url()));
await load("folder", folder);

/** Opens a folder or a workspace file, and waits until the extension is active. */
function load(kind, path) {
  return persist(async (briefly) => {
    await page.goto(`${await listening}?${kind}=${encodeURIComponent(path)}`);
    await page.locator(".statusbar-item", { hasText: "Emend" }).waitFor();
    // On a busy machine, the first load of a workspace file sometimes finds no folders in it.
    if (kind === "workspace") await find(".explorer-item").first().waitFor(briefly);
  });
}

/** A selector that starts with "panel " looks inside Emend's panel. */
function find(selector) {
  const panel = page.frameLocator("iframe.webview[src*='emend.emend']").frameLocator("#active-frame");
  return (selector.startsWith("panel ") ? panel.locator(selector.slice(6)) : page.locator(selector)).filter({ visible: true });
}

/** Repeats an attempt, whose waits get a short timeout, until it succeeds. */
async function persist(attempt, reset) {
  for (const deadline = Date.now() + patience; ; ) {
    try {
      return await attempt({ timeout: 5000 });
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await reset?.();
    }
  }
}

/** Picks an entry of quick open, which has the commands after a ">". Entries arrive late, and a tab that opens closes the list, so it asks again. */
async function quickOpen(typed, label) {
  const entry = find(".quick-input-list .monaco-list-row").filter({ has: page.getByText(label, { exact: true }) }).first();
  const ask = async (briefly) => {
    await page.keyboard.press("F1");
    await find(".quick-input-box input").fill(typed, briefly);
    await entry.click(briefly);
  };
  await persist(ask, () => page.keyboard.press("Escape"));
}

/** Takes a person's time over a hunk or a dialog. A decision that comes sooner counts as a slip. */
const read = () => page.waitForTimeout(1200);

/** Clicks a button in the editor until it is gone. Code lenses come and go on a timer, and move it from under the pointer. */
async function decide(selector) {
  const button = find(selector).first();
  await button.waitFor();
  await read();
  let clicked = false;
  await persist(async (briefly) => {
    if (!clicked || (await button.isVisible())) await button.click(briefly);
    clicked = true;
    await button.waitFor({ state: "detached", ...briefly });
  });
}

const calls = {
  ...gestures(page, find),
  see: (selector) => find(selector).first().waitFor(),
  gone: (selector) => find(selector).first().waitFor({ state: "detached" }),
  click: (selector) => find(selector).first().click(),
  decide,
  read,
  /** Clicks twice on one spot, with a gap in which something else can come under the pointer. */
  async clickTwice(selector) {
    await find(selector).first().click();
    await page.waitForTimeout(400);
    await page.mouse.down();
    await page.mouse.up();
  },
  /** Holds keys down for two seconds, with a keyboard's wait and rate. */
  async hold(...keys) {
    for (const key of keys) await page.keyboard.down(key);
    await page.waitForTimeout(400);
    const repeats = [];
    for (let i = 0; i < 40; i++) {
      repeats.push(page.keyboard.down(keys.at(-1)));
      await delay(40);
    }
    await Promise.all(repeats);
    for (const key of keys) await page.keyboard.up(key);
  },
  resize: (width, height) => page.setViewportSize({ width: Number(width), height: Number(height) }),
  type: (text) => page.keyboard.type(text),
  /** A list that has closed keeps its keys, such as the arrows, until a timer fires, and Chromium puts input before timers. */
  async press(key) {
    await page.evaluate(() => new Promise((resolve) => globalThis.setTimeout(resolve)));
    await page.keyboard.press(key);
  },
  command: (title) => quickOpen(`>${title}`, title),
  /** A file's tab comes before its editor, which is what commands act on. */
  async open(name) {
    await quickOpen(name, name);
    await find(`.editor-instance .monaco-editor.focused[data-uri$="/${name}"]`).waitFor();
  },
  load,
  requested: () => requested.join("\n"),
  /** Drags the sidebar's edge. */
  async widen(x) {
    const box = await find(".part.sidebar").boundingBox();
    await page.mouse.move(box.x + box.width, 400);
    await page.mouse.down();
    await page.mouse.move(Number(x), 400);
    await page.mouse.up();
    await page.mouse.move(900, 10);
  },
  paste: (selector, base64) =>
    find(selector).evaluate((target, data) => {
      const { DataTransfer, ClipboardEvent, File, atob } = globalThis;
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "image.png", { type: "image/png" }));
      target.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, base64),
  screenshot: (path) => page.screenshot({ path }).then(() => undefined),
  shown: async () => `${await page.locator("body").innerText()}\n--- panel\n${await find("panel body").innerText({ timeout: 2000 }).catch(() => "")}`,
};

for await (const line of createInterface(process.stdin)) {
  const [name, ...args] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await calls[name](...args) }));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
await browser.close();
process.exit(0);
