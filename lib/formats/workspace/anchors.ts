/** A workspace's anchor is a commit and the hash of its notes, or only the hash of the notes on disk. */
import type { Comparison, Inspection } from "../../result/comparison.ts";
import type { WorkspaceAnchor } from "../../result/result.ts";
import { type AnchorScheme, createMismatch, NO_ANCHOR } from "../anchors.ts";
import { isObjectId } from "./git/object_format.ts";

/** The `inputs_hash` of no notes: the SHA-256 of no bytes. */
export const EMPTY_INPUTS_HASH =
  "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

const LOGGED_WITHOUT_COMMIT_HINT =
  "The workspace was logged without a git commit, so its entry allows no edit. Restore the notes, " +
  "or move them to a new name, commit and reindex them, and run `sealcheck tlog append` with --retire OLD_NAME";

export const WORKSPACE_ANCHORS: AnchorScheme<WorkspaceAnchor> = {
  checkId: "INV-3",
  isAnchor(value): value is WorkspaceAnchor {
    const { commit, inputs_hash: hash } = Object(value);
    return typeof hash === "string" && !("head" in Object(value)) &&
      (commit === null || typeof commit === "string" && isObjectId(commit));
  },
  getRequestKey: ({ commit }) => commit,
  getContentKey: ({ commit, inputs_hash: hash }) =>
    hash === EMPTY_INPUTS_HASH ? undefined : `${commit} ${hash}`,
  getLength: () => 1,
  compare: compareAnchor,
  describe: ({ commit }) =>
    commit
      ? "This commit must stay in the history of HEAD."
      : "There is no commit, so the notes must stay exactly as they are.",
  describeUncovered: ({ anchor, details }) =>
    (anchor as WorkspaceAnchor).inputs_hash === details.inputs_hash
      ? undefined
      : "the pin is of HEAD, and does not cover the edits that are not committed",
  describeLoggingLimit: ({ commit }) =>
    commit
      ? undefined
      : "logged without a git commit, so any later edit of these notes is exit 1 " +
        "against this log. To edit them, first move them to a new name and commit them to git",
};

function compareAnchor(
  { commit, inputs_hash: expected }: WorkspaceAnchor,
  { result, history }: Inspection,
): Comparison {
  const { anchor, comparison = NO_ANCHOR } = history.get(commit) ?? {};
  if (!anchor) return comparison;
  const found = (anchor as WorkspaceAnchor).inputs_hash;
  const isUnchanged = result.details.inputs_hash === expected || !commit && found === expected;
  const notes = commit ? `the notes at commit ${commit}` : "the notes";
  if (commit ? found !== expected : !isUnchanged) {
    const mismatch = createMismatch("fork", {
      message: `${notes} do not give the anchored inputs_hash`,
      expected,
      found,
      ...(!commit && {
        hint:
          "An anchor without a commit is one hash: it allows no change, and cannot name the notes that changed. " +
          "Keep the notes in git to have both",
      }),
    });
    return commit ? mismatch : { ...mismatch, logHint: LOGGED_WITHOUT_COMMIT_HINT };
  }
  const match = {
    status: "match",
    evidence: `${notes} give the anchored inputs_hash`,
    details: { checkpoint: commit },
  } as const;
  if (expected === EMPTY_INPUTS_HASH) {
    return { ...match, isEmpty: true, notice: "the pin covers no note; pin the workspace anew" };
  }
  const scope = `  pinned ${commit ? `up to commit ${commit}` : "as a whole"}`;
  return isUnchanged ? { ...match, fact: `${scope}; the notes have not changed since` } : {
    ...match,
    fact: `${scope}; later changes to the notes are not covered`,
    notice: "the notes have changed since the anchored commit",
  };
}
