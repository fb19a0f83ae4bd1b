import type { ApplicationFunctionOptions, Probot } from "probot";
import { UsageError } from "../util/errors.js";

/**
 * Crosscheck as a Probot application, for `probot run` or `createNodeMiddleware`. It reads `process.env`, and needs a
 * process that lives on after it has answered a webhook.
 */
export async function app(probot: Probot, { addHandler }: ApplicationFunctionOptions): Promise<void> {
  // Loaded here, so that the rest of the library does not pay for a server.
  const [{ loadSettings }, { configuredHosts }, { Runtime }] = await Promise.all([
    import("../config/settings.js"),
    import("./hosts.js"),
    import("./runtime.js"),
  ]);
  if (configuredHosts(process.env).length === 0) {
    throw new UsageError(
      "Crosscheck reads APP_ID, PRIVATE_KEY and WEBHOOK_SECRET from the environment. Set them there.",
    );
  }
  const runtime = await Runtime.open(process.env, loadSettings(process.env), probot.log);
  try {
    runtime.listen(probot, addHandler);
    await runtime.work();
  } catch (error) {
    await runtime.stop(0);
    throw error;
  }
  // Our caller starts to listen only once this has returned.
  setTimeout(() => runtime.recover(), 2000).unref();
  process.once("SIGTERM", async () => {
    const othersListen = process.listenerCount("SIGTERM") > 0;
    await runtime.stop();
    // Listening took away the signal's own effect, which a program with no handler of its own relies on.
    if (!othersListen) process.exit(0);
  });
}
