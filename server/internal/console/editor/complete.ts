// Offers the keys of a policy, and the names that the schema gives its expressions.

import type { Completion, CompletionSource } from "@codemirror/autocomplete";

interface Field {
  name: string;
  type: string;
  leadsTo: string[];
  many: boolean;
  values: string[];
}

interface NamedFields {
  name: string;
  fields: Field[];
}

/** A DescribeSchemaResponse. */
export interface Names {
  actions: NamedFields[];
  types: NamedFields[];
  principalTypes: string[];
  functions: string[];
  policyKeys: string[];
  ruleKeys: string[];
}

/** What is known of an expression's value: its fields or, for a list, those of each item. */
interface Shape {
  fields: Field[];
  many: boolean;
  values: string[];
}

const inputs = ["args", "action", "agent", "principal", "task", "now", "today"];
const flags = ["retired", "shadow", "floor", "confidential"];
const expressionKeys = ["scope", "clock", "when", "require"];
const history = ["prior", "completed", "attempts"];
const decisionFields = ["id", "action", "time", "agent", "task", "verdict", "args", "repeats", "record", "completed_at", "cost"];

const plainField = (name: string): Field => ({ name, type: "", leadsTo: [], many: false, values: [] });
const offer = (labels: string[], more: Partial<Completion> = {}): Completion[] => labels.map((label) => ({ label, ...more }));

/** Returns the parts of the chain that a text ends with, such as ["args", "order", "at()"] for `1 + args.order.at(now)`. */
function chainAtEnd(text: string): string[] {
  let flat = text.replace(/"[^"]*"/g, "");
  for (let shorter = ""; shorter !== flat; ) {
    shorter = flat;
    flat = flat.replace(/\([^()]*\)/g, "\u00a7"); // a call that is closed
  }
  const chain = /[\w.?\u00a7]*$/.exec(flat)?.[0] ?? "";
  return chain.replaceAll("?", "").replaceAll("\u00a7", "()").split(".");
}

/** One YAML document of a policy file, and the line that is being typed. */
class Policy {
  private readonly definitions = new Map<string, string>();

  constructor(
    private readonly names: Names,
    private readonly text: string,
    private readonly line: string,
    wholeFile: string,
  ) {
    for (const [, block] of wholeFile.matchAll(/^let:.*\n((?:[ #].*\n?)*)/gm)) {
      for (const [, name, value] of block.matchAll(/^ +(\w+): *(.*)$/gm)) this.definitions.set(name, value.replace(/ +#.*/, "").replace(/^'|'$/g, ""));
    }
  }

  /** Returns the arguments of the actions that the policy lists, or of all. */
  private arguments(): Field[] {
    const words = new Set(/^(?:permits|restricts|amends):.*(?:\n *-.*)*/m.exec(this.text)?.[0].split(/[\s,[\]"']+/));
    const listed = this.names.actions.filter((action) => words.has(action.name));
    return (listed.length > 0 ? listed : this.names.actions).flatMap((action) => action.fields);
  }

  private fieldsOf(types: string[]): Field[] {
    const fields = this.names.types.filter((type) => types.includes(type.name)).flatMap((type) => type.fields);
    return types.length > 0 ? [...fields, plainField("id")] : [];
  }

  private shapeOfName(name: string, depth: number): Shape | null {
    const one = (fields: Field[]): Shape => ({ fields, many: false, values: [] });
    const definition = this.definitions.get(name);
    const loop = new RegExp(`\\.\\w+\\( *${name.replace(/\W/g, "")} *,`).exec(this.line);
    if (name === "args") return one(this.arguments());
    if (name === "action") return one(["name", "effect"].map(plainField));
    if (name === "principal") return one(this.fieldsOf(this.names.principalTypes));
    if (name === "agent" || name === "task") return one(this.fieldsOf([name === "agent" ? "Agent" : "Task"]));
    if (history.includes(name.replace("()", ""))) return { ...one(decisionFields.map(plainField)), many: true };
    if (depth > 8) return null; // definitions may refer to each other in a circle
    if (loop) return one(this.shapeOf(chainAtEnd(this.line.slice(0, loop.index)), depth + 1)?.fields ?? []);
    return definition === undefined ? null : this.shapeOf(chainAtEnd(definition), depth + 1);
  }

  shapeOf([first, ...rest]: string[], depth = 0): Shape | null {
    let shape = this.shapeOfName(first, depth);
    for (const part of rest) {
      if (!shape || ["at()", "filter()", "orValue()"].includes(part)) continue;
      const field = shape.fields.find(({ name }) => name === part);
      const fields = field?.type === "" && part === "args" ? this.names.actions.flatMap((action) => action.fields) : this.fieldsOf(field?.leadsTo ?? []);
      shape = field ? { fields, many: field.many, values: field.values } : null;
    }
    return shape;
  }

  /** Returns what may follow a text within an expression. */
  inExpression(before: string): Completion[] {
    const { functions, actions } = this.names;
    if (before.split('"').length % 2 === 0 && before.endsWith('"')) {
      const compared = /^(.*?) *[=!]= *"$/.exec(before);
      if (compared) return offer(this.shapeOf(chainAtEnd(compared[1]))?.values ?? []);
      if (/(prior|completed|attempts)\(.*, *"$/.test(before)) return offer(actions.map(({ name }) => name));
    }
    if (!/\.\??$/.test(before)) {
      const globals = functions.filter((name) => !name.startsWith("."));
      return [...offer([...inputs, ...this.definitions.keys()], { boost: 1 }), ...offer(globals, { detail: "function" })];
    }
    const chain = chainAtEnd(before).slice(0, -1);
    const shape = this.shapeOf(chain);
    const fields = (shape?.many ? [] : (shape?.fields ?? [])).map(({ name, type }) => ({ label: name, detail: type, boost: 1 }));
    const after = (prefix: string): string[] => functions.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
    const inNamespace = chain.length === 1 ? after(`${chain[0]}.`) : [];
    const methods = fields.length > 0 ? after(".").filter((name) => ["at", "is", "fact", "edges", "known"].includes(name) && chain.length > 1) : after(".");
    return [...fields, ...offer(inNamespace.length > 0 ? inNamespace : methods, { detail: "function" })];
  }
}

/** Returns what may follow the text of a line, given the lines of its document above it. */
function options(names: Names, policy: Policy, above: string, line: string): Completion[] {
  const section = [...above.matchAll(/^(\w+):/gm)].at(-1)?.[1] ?? "";
  const keys = (all: string[]): Completion[] => all.map((label) => ({ label, apply: `${label}: ` }));
  const listsActions = (key: string): boolean => ["permits", "restricts", "amends"].includes(key);
  if (line === "") return keys(names.policyKeys);
  if (/^ *(- +)?$/.test(line) && listsActions(section)) return offer(names.actions.map(({ name }) => name));
  if (/^ *(- +)?(\{.*, *|\{ *)?$/.test(line)) return section === "rules" ? keys(names.ruleKeys) : [];
  const key = [...line.matchAll(/(?:^ *(?:- +)?|[{,] *)(\w+): /g)].at(-1)?.[1] ?? "";
  const isTopLevel = !/^[ -]/.test(line);
  if (listsActions(key)) return offer(names.actions.map(({ name }) => name));
  if (key === "else") return offer(["deny", "review", "confirm"]);
  if (flags.includes(key)) return offer(["true", "false"]);
  const isExpression = expressionKeys.includes(key) || (!isTopLevel && (section === "let" || !names.ruleKeys.includes(key)));
  return isExpression || /\$\{[^}]*$/.test(line) ? policy.inExpression(line) : [];
}

export function completeFrom(fetchNames: () => Promise<Names | null>): CompletionSource {
  return async ({ state, pos, explicit }) => {
    const { from, text } = state.doc.lineAt(pos);
    const typed = text.slice(0, pos - from);
    const isActionName = /^(permits|restricts|amends): |^ *- [\w.]*$|, *"[\w.]*$/.test(typed);
    const word = (isActionName ? /[\w.]*$/ : /\w*$/).exec(typed)?.[0] ?? "";
    const line = typed.slice(0, typed.length - word.length);
    if (/(^|\s)#/.test(line) || /^\d/.test(word) || (!explicit && word === "" && !/[\w)]\.\??$|"$/.test(line))) return null;
    const names = await fetchNames();
    if (!names) return null;
    const above = state.sliceDoc(0, from).split(/^---.*$/m).at(-1) ?? "";
    const below = state.sliceDoc(from).split(/^---.*$/m)[0];
    const found = options(names, new Policy(names, above + below, line, state.doc.toString()), above, line);
    return { from: pos - word.length, options: [...new Map(found.map((option) => [option.label, option])).values()], validFor: /^\w*$/ };
  };
}
