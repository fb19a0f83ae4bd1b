import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"' };

/** Renders GFM and lets all HTML through, so that a test sees whatever GitHub might allow. */
export function toHtml(markdown: string): string {
  const { htmlFlowData: _flow, htmlTextData: _text, ...exit } = gfmHtml().exit ?? {}; // without the tag filter
  return micromark(markdown, {
    allowDangerousHtml: true,
    allowDangerousProtocol: true,
    extensions: [gfm()],
    htmlExtensions: [{ ...gfmHtml(), exit }],
  });
}

/** All the text that a reader sees. */
export function visibleText(html: string): string {
  return html
    .replace(/<!--.*?-->|<[^>]*>/gs, "")
    .replace(/&(?:(amp|lt|gt|quot)|#(\d+));/g, (_, name: string, code: string) => {
      return ENTITIES[name] ?? String.fromCodePoint(Number(code));
    });
}

/** The text outside `code` and `pre`, where GitHub looks for mentions and references. Code leaves a "□". */
export function liveText(html: string): string {
  return visibleText(html.replace(/<(pre|code)\b.*?<\/\1>/gs, "□"));
}
