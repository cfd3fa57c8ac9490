import markdownIt from "markdown-it";
import type { VNode } from "preact";
import { send } from "./host";

// Model text stays text: raw HTML is escaped, an image is its description, and a link leads only to the web.
const markdown = markdownIt({ html: false, linkify: false });
const { escapeHtml } = markdown.utils;
const { rules } = markdown.renderer;

markdown.validateLink = (url) => /^https?:\/\//i.test(url);
rules.image = (tokens, i) => escapeHtml(`[image: ${tokens[i]?.content ?? ""}]`);
rules.link_open = (tokens, i) => {
  const url = escapeHtml(String(tokens[i]?.attrGet("href")));
  return `<a href="${url}" title="${url}">`;
};
rules.fence = rules.code_block = (tokens, i) =>
  `<div class="code"><pre tabindex="0">${escapeHtml(tokens[i]?.content ?? "")}</pre>` +
  `<button type="button" class="quiet copy" title="Copy" aria-label="Copy"><span class="codicon codicon-copy"></span></button></div>`;

function copy({ target }: MouseEvent): void {
  const code = target instanceof Element ? target.closest(".copy")?.previousElementSibling : undefined;
  if (code) send({ type: "copy", text: code.textContent });
}

export function Markdown({ text }: { text: string }): VNode {
  return <div class="markdown" onClick={copy} dangerouslySetInnerHTML={{ __html: markdown.render(text) }} />;
}
