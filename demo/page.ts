import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";

const STYLE = `
  body { max-width: 900px; margin: 24px auto; padding: 0 16px; background: #fff; font: 14px system-ui, sans-serif; }
  section { margin: 16px 0; border: 1px solid #d1d9e0; border-radius: 6px; overflow: hidden; }
  header { padding: 8px 16px; background: #f6f8fa; border-bottom: 1px solid #d1d9e0; color: #59636e; }
  header b { color: #1f2328; }
  section .markdown-body { padding: 16px; font-size: 14px; }
  .markdown-body pre:has(.language-suggestion) { background: #dafbe1; }
  .markdown-body pre:has(.language-suggestion)::before { content: "Suggested change"; display: block; color: #59636e; }
`;

export interface Post {
  heading: string;
  body: string;
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** The comments as a page, styled much as GitHub shows them. */
export function renderPage(title: string, note: string, posts: readonly Post[]): string {
  const css = readFileSync(
    createRequire(import.meta.url).resolve("github-markdown-css/github-markdown-light.css"),
    "utf8",
  );
  const sections = posts.map(({ heading, body }) => {
    const html = micromark(body, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });
    // The links lead to the stand-in, which is gone by the time that the page is read.
    const unlinked = html.replace(/<a href="[^"]*"/g, "<a");
    return `<section><header><b>crosscheck</b> ${escapeHtml(heading)}</header><div class="markdown-body">${unlinked}</div></section>`;
  });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escapeHtml(title)}</title>
<style>${css}${STYLE}</style>
<h1>${escapeHtml(title)}</h1>
<p>${escapeHtml(note)}</p>
${sections.join("\n")}
</html>
`;
}
