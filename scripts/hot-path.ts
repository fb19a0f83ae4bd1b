/** What every review loads. The build injects it into every file, which keeps it in one chunk instead of forty. */
import "../src/cli/review.js";
import "../src/cli/program.js";
