import { numberedSteps, type Overview } from "./overview";
import { describeSize, drawnCurves, type ValidationCurves } from "./overview-page";

/** What people watch on a validation set. The rest is in that set's own overview. */
const WATCHED = /^(?:mean_reward|pass@\d+|characters|tokens|truncated_share)$/;

export function validationCurves(overview: Overview): ValidationCurves {
  const curves = drawnCurves(overview).filter(({ key }) => WATCHED.test(key));
  return { size: describeSize(overview), steps: numberedSteps(overview), curves };
}
