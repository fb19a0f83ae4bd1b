import { asDiff } from "../review/proof/edits.js";
import type { Proof } from "../review/report.js";
import { codeBlock, codeSpan } from "./literal.js";
import { blocks, type Detail, FULL_DETAIL, fold, languageOf, prose, shorten } from "./markdown.js";
import { assertionOf, proofWords } from "./proof-wording.js";

/** A proof in a comment. The test and the fix are shown whole or not at all, since `fix` commits what was shown. */

export function testBlock({ test }: Proof): string | undefined {
  return test && codeBlock(test.content.replace(/\n$/, ""), languageOf(test.path));
}

export function editBlocks({ edits = [] }: Proof): string[] {
  return edits.map((edit) => blocks(`In ${codeSpan(edit.path)}:`, codeBlock(asDiff(edit), "diff")));
}

/** What happened, the failing assertion, and the rest in a fold. */
export function proofInFull(proof: Proof, detail: Detail): string {
  return blocks(proofOutcome(proof, detail), detail.code && proofFold(proof, detail));
}

export function proofOutcome(proof: Proof, detail: Detail): string {
  const { status, judge, reasoning } = proof;
  const isProven = status === "proven";
  return blocks(
    proofWords(proof, codeSpan),
    isProven && detail.textChars > 0 && codeBlock(shorten(assertionOf(proof), detail.textChars), "text"),
    !isProven && !judge && reasoning && prose(reasoning, detail),
  );
}

export function proofFold(proof: Proof, detail: Detail, whose = ""): string {
  const { status, test, command, output, judge, model } = proof;
  const isProven = status === "proven";
  const folded = blocks(
    test && `${codeSpan(test.path)}, written by ${codeSpan(model ?? "")}:`,
    testBlock(proof),
    command && blocks("To run it:", codeBlock(shorten(command, 1000), "sh")),
    ...(isProven && proof.edits ? ["**The fix with which it passed**", ...editBlocks(proof)] : []),
    output && detail.textChars >= FULL_DETAIL.textChars && blocks("**Output**", codeBlock(output.trimEnd(), "text")),
    judge &&
      blocks(
        `**Read by** ${codeSpan(judge.model)}${judge.independent ? "" : ", which is not independent"}`,
        prose(judge.reasoning, detail),
      ),
  );
  const label = test ? (isProven && proof.edits ? "The test and the fix" : "The test") : "Details";
  return folded && fold(label + whose, folded);
}
