// What the validators made of some steps.

const verdicts = ["proved", "unknown", "refuted"];

/** Null if the compilation was not validated. */
function validationOf(steps) {
  if (!steps.some((step) => step.validation)) return null;
  const sum = { kinds: new Map(), findings: [], proved: 0, unknown: 0, refuted: 0 };
  for (const step of steps) {
    for (const [kind, tally] of Object.entries(step.validation.kinds)) {
      if (!sum.kinds.has(kind)) sum.kinds.set(kind, { proved: 0, unknown: 0, refuted: 0 });
      for (const verdict of verdicts) {
        sum.kinds.get(kind)[verdict] += tally[verdict];
        sum[verdict] += tally[verdict];
      }
    }
    for (const finding of step.validation.findings) sum.findings.push({ ...finding, step });
  }
  return sum;
}

function validationLine(steps) {
  const sum = validationOf(steps);
  if (!sum) return faint("not validated");
  const present = verdicts.filter((verdict) => sum[verdict] > 0);
  if (!present.length) return faint("no obligations");
  return h("span", {}, present.map((verdict, i) => [i > 0 && ", ", h("span", { class: verdict }, `${count(sum[verdict])} ${verdict}`)]));
}

function validationDetails(steps) {
  const sum = validationOf(steps);
  if (!sum?.kinds.size) return h("p", {}, validationLine(steps));
  const rows = [...sum.kinds].map(([kind, tally]) => [kind, ...verdicts.map((verdict) => count(tally[verdict]))]);
  const findings = sum.findings.map(({ verdict, kind, subject, detail, step }) => [
    h("p", {}, h("span", { class: verdict }, verdict), `: ${kind} of ${subject}, in `, stepLink(step)),
    h("pre", {}, detail),
  ]);
  return [table(["Obligation", "#Proved", "#Unknown", "#Refuted"], rows), findings];
}
