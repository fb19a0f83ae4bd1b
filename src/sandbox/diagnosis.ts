import { existsSync, readFileSync } from "node:fs";

interface Problem {
  cause: string;
  remedy: string;
}

/** A file's text, or undefined if there is none. */
type ReadSetting = (file: string) => string | undefined;

export const INSTALL = "Install bubblewrap 0.8 or newer, as with `sudo apt-get install bubblewrap`.";

const readSetting: ReadSetting = (file) => (existsSync(file) ? readFileSync(file, "utf8").trim() : undefined);

/** Why bubblewrap failed with this output. Its own words are the same for most causes, so the kernel is asked too. */
export function diagnose(output: string, read: ReadSetting = readSetting): Problem {
  const said = `bubblewrap said: ${output.split("\n", 1)[0]?.replace(/\.$/, "") || "nothing"}.`;
  if (/Unknown option/.test(output)) return { cause: `bubblewrap is too old. ${said}`, remedy: INSTALL };
  if (/execvp (prlimit|unshare)|tar: not found/.test(output)) {
    return { cause: `A program is missing. ${said}`, remedy: "Install util-linux and tar." };
  }
  for (const name of ["kernel.unprivileged_userns_clone", "user.max_user_namespaces"]) {
    if (read(`/proc/sys/${name.replace(".", "/")}`) !== "0") continue;
    const value = name.startsWith("user") ? 15000 : 1;
    return {
      cause: "User namespaces are switched off.",
      remedy: `Run \`sudo sysctl -w ${name}=${value}\` on the host, and keep that in /etc/sysctl.d.`,
    };
  }
  if (read("/.dockerenv") !== undefined || read("/run/.containerenv") !== undefined) {
    return {
      cause: `This container may not make namespaces. ${said}`,
      remedy:
        "Start it as a user other than root, with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or run Crosscheck outside a container.",
    };
  }
  if (read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") === "1") {
    return {
      cause: "AppArmor keeps bubblewrap from using user namespaces.",
      remedy:
        "Give bwrap an AppArmor profile that allows `userns`, or run `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`.",
    };
  }
  return {
    cause: `The sandbox did not start. ${said}`,
    remedy: "Allow this user to make user namespaces. In a systemd unit, remove `RestrictNamespaces`.",
  };
}
