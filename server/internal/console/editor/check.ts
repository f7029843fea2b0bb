// Asks the server what is wrong with a draft, and puts each answer on its line.

import type { Diagnostic } from "@codemirror/lint";
import type { Text } from "@codemirror/state";

/** A CheckDraftResponse. */
export interface Mistakes {
  errors: string[];
  warnings: string[];
  isEmpty?: boolean;
}

/** Returns null where the server gave no answer. */
export async function check(form: HTMLFormElement): Promise<Mistakes | null> {
  const body = new FormData(form);
  body.delete("files");
  if (body.getAll("text").join("").trim() === "") return { errors: [], warnings: [], isEmpty: true };
  return fetch(form.dataset.check ?? "", { method: "POST", body, redirect: "error" })
    .then((response) => (response.ok ? (response.json() as Promise<Mistakes>) : null))
    .catch(() => null);
}

/** Returns the mistakes that name a line of one file. */
export function diagnosticsIn(found: Mistakes, file: string, doc: Text): Diagnostic[] {
  const onLine = (severity: Diagnostic["severity"]) => (text: string): Diagnostic[] => {
    const place = text.startsWith(`${file}:`) ? /^:(\d+)(?::(\d+))?: (.*)$/s.exec(text.slice(file.length)) : null;
    if (!place) return [];
    const line = doc.line(Math.min(Number(place[1]), doc.lines));
    const before = [...line.text].slice(0, Number(place[2] ?? 1) - 1).join(""); // columns count characters
    const rest = line.text.slice(before.length);
    const from = rest === "" ? line.from : line.from + before.length;
    const word = place[2] ? /^[.?]*[\p{L}\p{N}_]+/u.exec(rest) : null;
    return [{ from, to: word ? from + word[0].length : line.to, severity, message: place[3] }];
  };
  return [...found.errors.flatMap(onLine("error")), ...found.warnings.flatMap(onLine("warning"))];
}

/** Returns all the mistakes as text, for those who cannot point at a mark. */
export function summary(found: Mistakes | null): string {
  if (!found) return "The draft cannot be checked just now: the server is away, or your session has ended. Your text is kept in this tab.";
  if (found.isEmpty) return "Press Ctrl+Space for the names that fit.";
  return [...found.errors, ...found.warnings.map((warning) => `Warning: ${warning}`)].join("\n") || "No mistake was found.";
}
