// The draft editor. It takes the place of each text area of the draft's form, and keeps that text area up to date.

import { autocompletion, completionKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching } from "@codemirror/language";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { drawSelection, EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers, placeholder } from "@codemirror/view";

import { check, diagnosticsIn, summary } from "./check";
import { completeFrom, type Names } from "./complete";
import { KeptText } from "./keep";
import { theme } from "./theme";

const checkAfter = 400; // milliseconds without a key

interface DraftFile {
  name: string;
  area: HTMLTextAreaElement;
  view: EditorView;
  kept: KeptText;
}

function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no ${id}`);
  return found;
}

/** Returns a function that fetches the schema's names once, or again after a failure. */
function namesFrom(address: string): () => Promise<Names | null> {
  let names: Names | null = null;
  return async () => (names ??= await fetch(address).then((response) => response.json() as Promise<Names>).catch(() => null));
}

function openEditor(area: HTMLTextAreaElement, user: string, names: () => Promise<Names | null>, onChange: () => void): DraftFile {
  const name = area.dataset.name ?? "";
  const kept = new KeptText(user, name, area.defaultValue);
  if (area.value === area.defaultValue) area.value = kept.restore(); // unless someone was quicker than this script
  // In a shadow root the editor's styles need no inline style sheet, which the content security policy forbids.
  const host = document.createElement("div");
  host.className = "code-editor";
  const root = host.attachShadow({ mode: "open", delegatesFocus: true });
  area.hidden = true;
  area.closest("label")?.after(host);
  const view = new EditorView({
    doc: area.value,
    parent: root,
    extensions: [
      lineNumbers(), lintGutter(), highlightActiveLine(), highlightSpecialChars(), drawSelection(), history(), bracketMatching(), yaml(), theme,
      EditorView.lineWrapping,
      placeholder(area.placeholder),
      autocompletion({ override: name.startsWith("policies/") ? [completeFrom(names)] : [], icons: false }),
      keymap.of([...completionKeymap, ...defaultKeymap, ...historyKeymap, ...lintKeymap]), // Tab is left to move the focus
      EditorView.contentAttributes.of({ "aria-label": name, tabindex: "0" }),
      EditorView.updateListener.of((update) => {
        if (!update.docChanged) return;
        area.value = update.state.doc.toString();
        kept.save(area.value);
        onChange();
      }),
    ],
  });
  host.addEventListener("keydown", (event) => event.stopPropagation()); // the page's own keys are not for here
  return { name, area, view, kept };
}

function start(form: HTMLFormElement): void {
  const user = String(new FormData(form).get("drawn_for"));
  const names = namesFrom(form.dataset.names ?? "");
  const propose = document.querySelector<HTMLButtonElement>("#propose button");
  const restored = element("draft-restored");
  const status = element("draft-status");
  let timer = 0;
  let round = 0;

  const isEdited = (file: DraftFile): boolean => file.area.value !== file.area.defaultValue;
  const markMistakes = async (): Promise<void> => {
    const asked = round;
    const found = await check(form);
    if (asked !== round) return; // more has been typed since
    for (const { name, view } of files) view.dispatch(setDiagnostics(view.state, found ? diagnosticsIn(found, name, view.state.doc) : []));
    status.textContent = summary(found);
    status.ariaBusy = null;
  };
  const onChange = (): void => {
    round++;
    status.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(markMistakes, checkAfter);
    if (!propose) return;
    propose.disabled = files.some(isEdited);
    propose.textContent = propose.disabled ? "Backtest it again to propose it" : "Propose it";
  };

  const files = [...form.querySelectorAll("textarea")].map((area) => openEditor(area, user, names, onChange));
  element("draft-notes").hidden = false;
  restored.hidden = !files.some(isEdited);
  restored.querySelector("button")?.addEventListener("click", () => {
    for (const { area, view, kept } of files) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: area.defaultValue } });
      kept.discard();
    }
    restored.hidden = true;
    files[0].view.focus();
  });
  onChange();
}

const form = document.getElementById("draft");
if (form instanceof HTMLFormElement) start(form);
