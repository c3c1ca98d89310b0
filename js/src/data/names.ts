// Long names that differ only in their middle, as those of training runs do.

const LONG = 18;
const END = 4;
const WORD = /[^\s_/\\=,-]+[\s_/\\=,-]*/g;

const looksLike = (a: string, b: string) => a.startsWith(b.slice(0, END)) && a.endsWith(b.slice(-END));

/** Each word with the one before it if it is a bare number, which says nothing alone. */
function wordsOf(name: string) {
  const words: string[] = [];
  for (const word of name.match(WORD) ?? []) words.push(/^\d/.test(word) ? (words.pop() ?? "") + word : word);
  return words;
}

/** A name without the words that all its look-alikes share, so that cutting it keeps what tells it apart. */
export function distinguished(name: string, among: string[]) {
  if (name.length <= LONG) return name;
  const others = among.filter((other) => other !== name && looksLike(name, other)).map(wordsOf);
  const kept = wordsOf(name).map((word) => (others.every((theirs) => theirs.includes(word)) ? "…" : word));
  return kept.every((word) => word === "…") ? name : kept.join("").replace(/[\s_/\\=,-]*…+/g, "…");
}
