import { type GitOptions, git } from "../../repo/git.js";
import { type Check, failedWith } from "./check.js";

const OLDEST = { major: 2, minor: 32 };

export async function checkGit(options: GitOptions): Promise<Check> {
  try {
    const [version = "unknown", major, minor] = /(\d+)\.(\d+)\S*/.exec(await git(["--version"], options)) ?? [];
    const isRecent = (Number(major) - OLDEST.major || Number(minor) - OLDEST.minor) >= 0;
    if (isRecent) return { status: "ok", subject: "git", text: `version ${version}` };
    const fix = `Install git ${OLDEST.major}.${OLDEST.minor} or newer.`;
    return { status: "fail", subject: "git", text: `version ${version} is too old`, fix };
  } catch (error) {
    return failedWith("git", error);
  }
}
