import { type Html, html } from "./html.js";

export const STYLE: Html = html`
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #dde1e7; --text: #1b2129; --soft: #58626f; --link: #0b5cc4;
  --good: #13795b; --bad: #c2362b; --warn: #8f5f00; --odd: #7b4bc4; --plain: #8791a0; --track: #eceff3;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101419; --card: #191f27; --line: #303945; --text: #e5e9ef; --soft: #9ca7b5; --link: #79b4ff;
    --good: #4cc79d; --bad: #ff8577; --warn: #e3b34c; --odd: #b99af5; --plain: #6d7887; --track: #242c36;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 1200px; margin: 0 auto; padding: 0 16px 40px; }
a { color: var(--link); }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
h1 { font-size: 24px; margin: 24px 0 0; }
h2 { font-size: 16px; margin: 0 0 12px; }
h3 { font-size: 15px; margin: 0; }
p { margin: 6px 0; }
small, .soft, dt { color: var(--soft); font-size: 13px; font-weight: 400; }
code, pre { font: 13px/1.5 ui-monospace, monospace; }
pre { margin: 6px 0; padding: 8px 12px; background: var(--track); border-radius: 6px; }
pre, .prose { white-space: pre-wrap; }
.prose code { padding: 1px 4px; background: var(--track); border-radius: 4px; }
section, .tiles > div { min-width: 0; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
section { margin-top: 16px; padding: 16px; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 16px; margin: 16px 0 0; }
.tiles > div { padding: 12px 16px; }
.tiles dd { margin: 0; font-size: 24px; font-weight: 600; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); column-gap: 16px; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 8px; border-top: 1px solid var(--line); text-align: left; white-space: nowrap; }
thead th { border: 0; color: var(--soft); font-size: 13px; font-weight: 500; }
tbody th { font-weight: 500; }
tr > :first-child { position: sticky; left: 0; min-width: 130px; padding-left: 0; background: var(--card); white-space: normal; }
.scores :is(td, th + th) { text-align: right; }
.scores tbody :is(td, th) { vertical-align: top; line-height: 1.3; }
.scores small { display: block; font-size: 11px; }
.good { color: var(--good); } .bad { color: var(--bad); } .warn { color: var(--warn); }
.odd { color: var(--odd); } .plain { color: var(--plain); } .info { color: var(--link); }
.tag { display: inline-block; padding: 0 8px; border: 1px solid; border-radius: 12px; font-size: 13px; font-weight: 500; }
.tag.plain { color: var(--soft); }
article { padding: 14px 0; border-top: 1px solid var(--line); }
article:last-child { padding-bottom: 0; }
`;
