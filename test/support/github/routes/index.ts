import { appRoutes } from "./apps.js";
import { checkRoutes } from "./checks.js";
import { commentRoutes } from "./comments.js";
import { deliveryRoutes } from "./deliveries.js";
import { issueRoutes } from "./issues.js";
import { pullRoutes } from "./pulls.js";
import { reactionRoutes } from "./reactions.js";
import { repoRoutes } from "./repos.js";
import { reviewRoutes } from "./reviews.js";
import { statusRoutes } from "./statuses.js";

export const ROUTES = {
  ...appRoutes,
  ...repoRoutes,
  ...commentRoutes,
  ...reviewRoutes,
  ...checkRoutes,
  ...deliveryRoutes,
  ...issueRoutes,
  ...pullRoutes,
  ...reactionRoutes,
  ...statusRoutes,
};

// These parameters may hold slashes, escaped or not.
const MULTI_SEGMENT = ["path", "basehead", "ref"];

const patterns = Object.entries(ROUTES).map(([route, handle]) => {
  const source = route
    .replace(" ", " /api/v3")
    .replace(/\{(\w+)\}/g, (_, name) => `(?<${name}>${MULTI_SEGMENT.includes(name) ? ".+" : "[^/]+"})`);
  return { route, handle, pattern: new RegExp(`^${source}$`) };
});

export function matchRoute(method: string, pathname: string) {
  for (const { route, handle, pattern } of patterns) {
    const match = pattern.exec(`${method} ${pathname}`);
    if (!match) continue;
    const params = Object.entries(match.groups ?? {}).map(
      ([name, value]) => [name, decodeURIComponent(value)] as const,
    );
    return { route, handle, params: Object.fromEntries(params) };
  }
  return undefined;
}
