/** A policy as text that a person can read. The comments of the policy that it replaces are kept. */
import type { Node } from "jsonc-parser";
import { escapeControlCharacters, formatPrintableJson } from "../encoding/text.ts";
import { getFormat } from "../formats/mod.ts";
import { CommentedDocument, listValues } from "./comments.ts";
import type { Pin, Policy } from "./policy.ts";

const HEADER = [
  "// A sealcheck policy. Keep it where whoever holds the evidence cannot change it.",
  "//   Check against it:  sealcheck verify PATH --policy THIS_FILE",
  "//   Move it forward:   sealcheck pin PATH --policy THIS_FILE -o THIS_FILE",
];
const REQUIRE_EXAMPLE = [
  "// To demand more, uncomment this and keep what you need:",
  '// "require": { "trust_root": "checkpoint_witnessed", "archives": true, "max_age": "2d", "max_gap": "12h" },',
];
const MEMBER_COMMENTS: Record<string, string> = {
  exclude: "// Passed over when a directory is searched.",
  evidence: "// Paths are relative to the directory that is verified, wherever that is.",
  retired: "// These may be absent. Evidence at one of these paths is still held to its anchor.",
};
/** The lists come last, so that settings stay at the top of a long file. */
const LIST_NAMES = ["evidence", "retired"] as const;

/** The policy that a new one replaces. */
export interface Predecessor {
  text: string;
  policy: Policy;
  /** The old pin that each new pin continues. */
  origins: Map<Pin, Pin>;
}

export function formatPolicy(policy: Policy, predecessor?: Predecessor): string {
  const { evidence = [], retired, ...settings } = policy;
  return new PolicyPrinter(policy, predecessor).printDocument({ ...settings, evidence, retired });
}

function describePin({ format, anchor }: Pin): string {
  return `// ${anchor ? getFormat(format).anchors.describe(anchor) : "Must be present."}`;
}

class PolicyPrinter {
  readonly #document: CommentedDocument | undefined;
  /** The old node of each new pin, which may have moved within or between the lists. */
  readonly #pinNodes = new Map<unknown, Node>();
  readonly #continuedNodes = new Set<Node>();
  readonly #generatedComments = new Map<unknown, string[]>();

  constructor(policy: Policy, predecessor: Predecessor | undefined) {
    this.#document = predecessor && new CommentedDocument(predecessor.text);
    for (const pin of policy.evidence ?? []) this.#generatedComments.set(pin, [describePin(pin)]);
    if (!predecessor) return;
    const members = new Map(listValues(this.#document!.root));
    const oldNodes = new Map<Pin, Node>(
      LIST_NAMES.flatMap((name) =>
        predecessor.policy[name]?.map((pin, index) =>
          [pin, members.get(name)!.children![index]] as const
        ) ?? []
      ),
    );
    for (const [pin, node] of oldNodes) {
      // The description is written anew, since the kind of anchor can change.
      const comments = this.#document!.getComments(node);
      comments.leading = comments.leading.filter((comment) => comment !== describePin(pin));
    }
    for (const [pin, origin] of predecessor.origins) {
      const node = oldNodes.get(origin)!;
      if (!this.#continuedNodes.has(node)) this.#pinNodes.set(pin, node);
      this.#continuedNodes.add(node);
    }
  }

  printDocument(policy: Policy): string {
    const root = this.#document?.root;
    const oldNames = new Set(root && listValues(root).map(([name]) => name));
    for (const [name, value] of Object.entries(policy)) {
      if (!(name in MEMBER_COMMENTS) || oldNames.has(name)) continue;
      const example = name === "evidence" && !policy.require ? REQUIRE_EXAMPLE : [];
      this.#generatedComments.set(value, [...example, MEMBER_COMMENTS[name]]);
    }
    const header = root ? this.#document!.getComments(root).leading : HEADER;
    return concatLines([...formatComments(header), this.#printValue(policy, root, ""), ""], "\n");
  }

  /** The text of `value`, which replaces `node` and starts in a line that has `indent`. */
  #printValue(value: unknown, node: Node | undefined, indent: string): string {
    if (typeof value !== "object" || value === null) return formatPrintableJson(value);
    const isArray = Array.isArray(value);
    const oldValues = node ? listValues(node) : [];
    // An item of a list of strings is known by its value, since its index can change.
    const oldNodes = new Map(oldValues.map(([key, child]) => [isArray ? child.value : key, child]));
    const unused = new Set(oldValues.map(([, child]) => child)).difference(this.#continuedNodes);
    const entries = Object.entries(value).filter(([, child]) => child !== undefined);
    const lines = entries.flatMap(([key, child], index) => {
      const oldNode = this.#pinNodes.get(child) ?? oldNodes.get(isArray ? child : key);
      unused.delete(oldNode!);
      const { leading = [], trailing = [] } = oldNode ? this.#document!.getComments(oldNode) : {};
      const name = isArray ? "" : `${formatPrintableJson(key)}: `;
      const separator = index < entries.length - 1 ? "," : "";
      const printed = name + this.#printValue(child, oldNode, `${indent}  `) + separator;
      return [
        ...formatComments(leading),
        ...this.#generatedComments.get(child) ?? [],
        [printed, ...formatComments(trailing)].join(" "),
      ];
    });
    const closing = [
      ...[...unused].flatMap((child) => this.#document!.listAllComments(child)),
      ...node ? this.#document!.getComments(node).closing : [],
    ];
    const [open, close] = isArray ? "[]" : "{}";
    const allLines = [open].concat(lines, formatComments(closing));
    const lineBreak = `\n${indent}  `;
    const mayHoldPins = indent === "" || isArray;
    const text = mayHoldPins ? concatLines(allLines, lineBreak) : allLines.join(lineBreak);
    return `${text}\n${indent}${close}`;
  }
}

/** As `join`, which would copy the text of all pins at each level of the document. */
function concatLines(lines: string[], separator: string): string {
  return lines.reduce((text, line) => text + separator + line);
}

/** One string a line. The later lines of a block comment are indented anew, as all lines are. */
function formatComments(comments: string[]): string[] {
  return comments.flatMap((comment) => comment.split(/\r\n?|\n/))
    .map((line) => escapeControlCharacters(line.replaceAll("\t", " ").trim().replace(/^\*/, " *")));
}
