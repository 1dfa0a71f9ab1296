/** Matches a query with names and numbers, ignoring case, accents, punctuation and word order. */
import { foldText } from "../../../encoding/fold.ts";
import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import { type Aspect, listFacts, type ParsedParty } from "./xml/parties.ts";

/** U+02B9 to U+02BF are the apostrophes of transliteration, which Unicode classes as letters. */
const SEPARATORS = /(?:[^\p{L}\p{N}\p{M}]|[\u02b9-\u02bf])+/gu;
/** Scripts without spaces between words. A word may start or end at any of their characters. */
const UNSPACED_CHARACTER =
  /[\p{sc=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/gu;

/** A value of a party that matches the query. */
export interface Match {
  /** A `detail` is a value such as a SWIFT code or a wallet address, which must match as a whole. */
  field: "id" | "name" | "alias" | "document" | "detail";
  /** The value as it is printed. */
  value: string;
  /** True if the query is the whole value, and false if it is only some of its words. */
  exact: boolean;
}

const FIELDS: Partial<Record<Aspect, Match["field"]>> = {
  name: "name",
  aliases: "alias",
  documents: "document",
  details: "detail",
};

function splitWords(text: string): string[] {
  return foldText(text).split(SEPARATORS).filter(Boolean);
}

/** A spreadsheet or a screening system may pad an id with zeros. */
export function normalizePartyId(text: string): string {
  return text.trim().replace(/^0+(?=\d+$)/, "");
}

export class PartyMatcher {
  readonly #id: string;
  readonly #words: string[];

  constructor(query: string) {
    this.#id = normalizePartyId(query);
    this.#words = splitWords(query);
    if (this.#words.length === 0) {
      throw new Refusal("usage", `The query ${quote(query)} has no letter or digit`);
    }
  }

  /** False only if neither `partyId` nor any run of the words of `text` can match. */
  mayMatch(text: string, partyId: string | undefined): boolean {
    const letters = foldText(text).replace(SEPARATORS, "");
    return partyId === this.#id || this.#words.every((word) => letters.includes(word));
  }

  listMatches(party: ParsedParty): Match[] {
    const matches = new Map<string, Match>();
    if (party.id === this.#id) matches.set("id", { field: "id", value: party.id, exact: true });
    for (const { aspect, terms = [], text: factText } of listFacts(party)) {
      const field = FIELDS[aspect]!;
      for (const [text, printedText = text] of terms) {
        const words = splitWords(text);
        const exact = this.#equalsQuery(words);
        if (!exact && (field === "detail" || !this.#containsQuery(words))) continue;
        const value = field === "name" || field === "alias" ? printedText : factText;
        matches.set(`${field} ${value}`, { field, value, exact });
      }
    }
    return [...matches.values()];
  }

  #equalsQuery(words: string[]): boolean {
    const [letters, queryLetters] = [words.join(""), this.#words.join("")];
    return letters === queryLetters ||
      `${words.toSorted()}` === `${this.#words.toSorted()}`;
  }

  /** Adjacent words may be joined on either side, so that "OBRIEN" and "O'Brien" match each other. */
  #containsQuery(words: string[]): boolean {
    const segments = words.join(" ").replace(UNSPACED_CHARACTER, " $& ").split(" ");
    const letters = segments.join("");
    let offset = 0;
    const boundaries = new Set([0, ...segments.map(({ length }) => offset += length)]);
    const containsWord = (word: string): boolean =>
      boundaries.values().some((start) =>
        letters.startsWith(word, start) && boundaries.has(start + word.length)
      );
    // The indexes in the query up to which every word is matched. Iteration visits those added later.
    const matchedEnds = new Set([0]);
    for (const start of matchedEnds) {
      let joined = "";
      for (let index = start; index < this.#words.length; index++) {
        if (!letters.includes(joined += this.#words[index])) break;
        if (containsWord(joined)) matchedEnds.add(index + 1);
      }
    }
    return matchedEnds.has(this.#words.length);
  }
}
