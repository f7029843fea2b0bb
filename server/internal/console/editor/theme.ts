// The editor in the console's own colours, which follow its light and dark themes.

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

export const theme: Extension = [
  syntaxHighlighting(HighlightStyle.define([
    { tag: tags.definition(tags.propertyName), color: "var(--accent)" },
    { tag: [tags.comment, tags.meta], color: "var(--quiet)" },
    { tag: tags.string, color: "var(--allow)" },
  ])),
  EditorView.theme({
    "&": { maxHeight: "80vh", color: "var(--ink)", fontSize: ".8rem" },
    "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
    ".cm-scroller": { overflow: "auto", fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: "1.6" },
    ".cm-content, .cm-gutter": { minHeight: "320px" },
    ".cm-gutters": { borderColor: "var(--line)", background: "var(--inset)", color: "var(--quiet)" },
    ".cm-activeLine": { background: "color-mix(in srgb, var(--ink) 4%, transparent)" },
    ".cm-cursor": { borderColor: "var(--ink)" },
    ".cm-placeholder": { color: "var(--quiet)" },
    ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
      background: "color-mix(in srgb, var(--accent) 25%, transparent)",
    },
    ".cm-tooltip, .cm-panels": { borderColor: "var(--edge)", background: "var(--surface)", color: "var(--ink)" },
    ".cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--accent-fill)", color: "#fff" },
    // CodeMirror draws its marks with images in data: addresses, which the content security policy forbids.
    ".cm-lintRange": { backgroundImage: "none", textDecoration: "underline wavy var(--mark)", textUnderlineOffset: "3px" },
    ".cm-lint-marker": { content: "normal", width: "9px", height: "9px", margin: "3px", borderRadius: "50%", background: "var(--mark)" },
    ".cm-lintRange-error, .cm-lint-marker-error": { "--mark": "var(--deny-mark)" },
    ".cm-lintRange-warning, .cm-lint-marker-warning": { "--mark": "var(--review-mark)" },
    ".cm-diagnostic": { maxWidth: "min(70ch, 90vw)" },
  }),
];
