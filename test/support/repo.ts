import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

/** File contents by path; `null` deletes the file. */
export type Files = Record<string, string | Buffer | null>;

const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.invalid",
  GIT_AUTHOR_DATE: "2026-01-01T00:00:00Z",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.invalid",
  GIT_COMMITTER_DATE: "2026-01-01T00:00:00Z",
};

/** A real git repository in a temporary folder, on branch `main`. Fixed dates keep its SHAs stable. */
export class TestRepo {
  readonly dir = mkdtempSync(path.join(tmpdir(), "crosscheck-test-"));

  constructor(...initOptions: string[]) {
    this.git("init", "--quiet", "--initial-branch=main", ...initOptions);
  }

  git(...args: string[]) {
    return execFileSync("git", args, { cwd: this.dir, env: GIT_ENV, encoding: "utf8", stdio: "pipe" }).trim();
  }

  write(files: Files) {
    for (const [name, content] of Object.entries(files)) {
      const file = path.join(this.dir, name);
      if (content === null) {
        rmSync(file);
        continue;
      }
      mkdirSync(path.dirname(file), { recursive: true });
      writeFileSync(file, content);
    }
  }

  /** Commits the files on the current branch and returns the new SHA. */
  commit(files: Files = {}, message = "Change") {
    this.write(files);
    this.git("add", "--all", "--force");
    this.git("commit", "--quiet", "--allow-empty", "--message", message);
    return this.git("rev-parse", "HEAD");
  }

  remove() {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
