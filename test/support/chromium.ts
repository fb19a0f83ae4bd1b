import { findProgram, runsWith } from "./programs.js";

const executablePath = findProgram(["chromium", "chromium-browser", "google-chrome"]);

const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export const withChromium = () => runsWith("Chromium", () => executablePath);

export const launch = async () => (await import("playwright-core")).chromium.launch({ executablePath, args: OFFLINE });
