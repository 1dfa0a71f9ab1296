/**
 * A signed record of a run of sealcheck: an in-toto Statement v1 in a DSSE envelope. Its subjects are
 * the files that were verified, and its predicate holds the results and the signer's public key, which
 * DSSE itself has no field for.
 */
import type { Format, Probe } from "../format.ts";
import { LOG_ANCHORS } from "../anchors.ts";
import type { ResultBuilder } from "../../result/builder.ts";

export const PAYLOAD_TYPE = "application/vnd.in-toto+json";
export const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";
export const PREDICATE_TYPE = "urn:sealcheck:verification:1";

export type AttestationFindingClass = "signature" | "attested";

export interface AttestationDetails {
  verdict: string;
  trust_root: string;
  verified_at: string;
  subject: unknown[];
}

export type AttestationResultBuilder = ResultBuilder<AttestationFindingClass, AttestationDetails>;

export const attestation: Format = {
  name: "attestation",
  checks: ["signature", "statement", "verdict", "evidence"],
  notProven: [
    "who holds the key that the attestation itself carries",
    "anything about attested evidence that is absent from this run, or about records added since",
  ],
  anchors: LOG_ANCHORS,
  isSigned: true,
  claims: {
    checkId: "evidence",
    failureHeadline: "ATTESTATION AND EVIDENCE DISAGREE",
    load: () => import("./claims.ts"),
  },
  recognizes: isDsseEnvelope,
  load: () => import("./verify.ts"),
};

/** An entry of behalf's log has the same two members, but `sig` in place of `signatures`. */
function isDsseEnvelope({ members }: Probe): boolean {
  const isBehalfEnvelope = members.get("v")?.startsWith("behalf.sh/envelope/") &&
    !members.has("signatures");
  return members.has("payloadType") && members.has("payload") && !isBehalfEnvelope;
}
