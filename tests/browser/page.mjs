// What the steps share: Chromium, signed in, and the command line on the same store.

import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { after, afterEach } from "node:test";

import { chromium } from "playwright-core";

export const { AGENTS_GATEWAY, ALICES_KEY, GATEWAY, HOSTILE, PROGRAM } = process.env;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
  args: ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const faults = [];
after(() => browser.close());
afterEach(() => assert.deepEqual(faults.splice(0), []));

/** Signs in by keyboard alone. Every console error, and every request to another host, is a fault. */
export async function open(path, token, options = {}) {
  const page = await browser.newPage({ ignoreHTTPSErrors: true, ...options });
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(`${GATEWAY}/admin/`) || faults.push(request.url()));
  await page.goto(GATEWAY + path);
  await page.locator("input[name=token]:focus").waitFor();
  await page.keyboard.type(token);
  await page.keyboard.press("Enter");
  await page.waitForURL(GATEWAY + path);
  return page;
}

export function steadygate(...args) {
  return execFileSync(PROGRAM, args).toString();
}
