// The page of one step, of the whole program or of one kernel.

function stepLink(step) {
  return link(step.kernel ? `${step.name} of ${step.kernel.name}` : step.name, "step", { step: step.id });
}

/** The steps of the program, or of a kernel, with the number of rewrites in each. */
function stepList(kernel, current, show) {
  const list = h("div", { class: "steps" });
  if (kernel) {
    list.append(h("h2", {}, kernel.name), link("Summary and source", "kernel", { kernel: kernel.id }, !current));
  }
  const steps = kernel?.steps ?? trace.stages;
  steps.forEach((step, position) => {
    if (!kernel && trace.hasParts && step.part !== steps[position - 1]?.part) list.append(h("h2", {}, `Part ${step.part + 1}`));
    const entry = link([step.name, faint(step.rewrites.length ? count(step.rewrites.length) : "")], "step", { step: step.id, show }, step === current);
    const worst = step.validation?.findings.map((finding) => finding.verdict).sort()[0];
    entry.className = worst ?? (step.isIdle ? "faint" : "");
    list.append(entry);
  });
  return list;
}

function stepGraph(step) {
  const kernelAt = (id) => trace.kernels.find((kernel) => kernel.part === step.part && kernel.text === step.calls[id]);
  const isFinal = step.name === "optimize_kernels";
  return graphView(trace.texts[step.svg], {
    relabel: (id) => isFinal && id in step.calls && kernelAt(id)?.name.split("_")[0],
    describe(id) {
      if (!(id in step.calls)) return [];
      const kernel = isFinal && kernelAt(id);
      return [h("p", {}, kernel ? kernelLink(kernel) : "The kernel at this stage"), listing(trace.texts[step.calls[id]])];
    },
  });
}

function stepPage(query) {
  const step = trace.steps[query.step ?? 0];
  const views = Object.fromEntries(Object.entries({
    graph: step.svg !== null && (() => stepGraph(step)),
    text: step.text !== null && (() => listing(trace.texts[step.text])),
    rewrites: step.rewrites.length > 0 && (() => rewriteList(step.rewrites, "step", query)),
    validation: () => validationDetails([step]),
  }).filter(([, view]) => view));
  const shown = query.show in views ? query.show : Object.keys(views)[0];
  const size = step.nodes > 0 && `${counted(step.nodes, "node")}${step.isIdle ? ", unchanged" : ""}`;
  return [
    stepList(step.kernel, step, query.show),
    h("div", { class: "step" },
      h("h1", {}, step.name),
      h("div", { class: "tools" },
        Object.keys(views).map((show) => link(show[0].toUpperCase() + show.slice(1), "step", { step: step.id, show }, show === shown)),
        size && faint(size), faint(counted(step.rewrites.length, "rewrite")), validationLine([step])),
      views[shown]()),
  ];
}
