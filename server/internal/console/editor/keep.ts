// Keeps what was typed across a click on a link, an ended session or a lost network. It is kept for this tab
// alone, so that a confidential rule is not left behind in a shared browser.

const storageKey = "precept_drafts";
const maxKept = 10;

interface Kept {
  user: string;
  name: string;
  /** The text that the page came with. */
  original: string;
  text: string;
}

/** Returns the kept texts, the latest first. */
function readAll(): Kept[] {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey) ?? "[]") as Kept[];
  } catch {
    return []; // the browser allows no storage
  }
}

/** Stores as many of the latest texts as there is room for. */
function writeAll(all: Kept[]): void {
  for (let count = Math.min(all.length, maxKept); count >= 0; count--) {
    try {
      sessionStorage.setItem(storageKey, JSON.stringify(all.slice(0, count)));
      return;
    } catch {
      continue;
    }
  }
}

/** What one user has made of one file that a page came with. */
export class KeptText {
  private restoredFrom: Kept | undefined;

  constructor(
    private readonly user: string,
    private readonly name: string,
    private readonly original: string,
  ) {}

  /** Returns the text to show. An empty editor gets the policy that was typed last, whichever page that began on. */
  restore(): string {
    const own = readAll().filter((kept) => kept.user === this.user);
    this.restoredFrom = own.find((kept) => (this.original === "" ? kept.name.startsWith("policies/") : this.isThis(kept)));
    return this.restoredFrom?.text ?? this.original;
  }

  save(text: string): void {
    const others = readAll().filter((kept) => !this.isThis(kept));
    writeAll(text === this.original ? others : [{ user: this.user, name: this.name, original: this.original, text }, ...others]);
  }

  discard(): void {
    writeAll(readAll().filter((kept) => !this.isThis(kept) && (kept.user !== this.user || kept.text !== this.restoredFrom?.text)));
  }

  private isThis(kept: Kept): boolean {
    return kept.user === this.user && kept.name === this.name && kept.original === this.original;
  }
}
