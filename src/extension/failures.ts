import { expectedFailure } from "../common/errors";
import { inEditorTerms } from "../views/editor-advice";

/** The sentence for a failure that the user can mend in the editor, or null for a fault of ours. */
export function describeFailure(error: unknown): string | null {
  const sentence = expectedFailure(error);
  return sentence && inEditorTerms(sentence);
}
