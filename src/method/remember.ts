/**
 * Keeps a pure function's last result for each subject, for as long as the subject lives. A moving slider changes one
 * setting, and this is why only the work that depends on it is redone. Subjects must never be changed in place.
 */
export function rememberLast<Subject extends object, Rest extends unknown[], Result>(
  compute: (subject: Subject, ...rest: Rest) => Result,
): (subject: Subject, ...rest: Rest) => Result {
  const last = new WeakMap<Subject, { rest: Rest; result: Result }>();
  return (subject, ...rest) => {
    let entry = last.get(subject);
    if (!entry?.rest.every((argument, index) => argument === rest[index])) {
      last.set(subject, (entry = { rest, result: compute(subject, ...rest) }));
    }
    return entry.result;
  };
}
