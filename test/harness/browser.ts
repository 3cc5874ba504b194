import axe from "axe-core";
import { chromium, type Page } from "playwright-core";
import { findProgram } from "./servers.ts";
import type { Stack } from "./stack.ts";

export const CHROMIUM = findProgram("chromium", "chromium-browser", "google-chrome");

/** A page that closes with the stack. It can reach only that stack, and `problems` notes any try at more. */
export async function openBrowser(stack: Stack) {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  stack.defer(() => browser.close());
  const context = await browser.newContext({
    baseURL: stack.url,
    viewport: { width: 1360, height: 860 },
    timezoneId: "UTC",
    locale: "en-US",
    // Or axe would judge a colour in mid-transition as it is at that instant.
    reducedMotion: "reduce",
  });
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  const problems: string[] = [];
  await context.route(
    (url) => url.origin !== stack.url,
    (route) => {
      problems.push(`asked for ${route.request().url()}`);
      return route.abort();
    },
  );
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  return { page, problems };
}

export async function signIn(page: Page, key: string) {
  await page.goto("/");
  await page.getByLabel("API key").fill(key);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("heading", { name: "Overview" }).waitFor();
}

/** The form shows at once, but the page that stays is the one that loads after it. */
export const signOut = (page: Page) =>
  Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Sign out" }).click()]);

export const loaded = (page: Page) =>
  page.waitForFunction(() => document.querySelector("h1") && !document.querySelector("[aria-label=Loading]"));

export async function seriousViolations(page: Page) {
  await loaded(page);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${page.url()} ${id}: ${nodes[0].html}`);
}
