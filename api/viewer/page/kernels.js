// The pages of kernels, and of why they are where they are.

function kernelLink(kernel) {
  return link(kernel.name, "kernel", { kernel: kernel.id });
}

function nodeList(nodes) {
  return table(["Node", "Operator"], nodes.map((node) => [h("code", {}, node.name), node.op]));
}

function milliseconds(seconds) {
  return (1e3 * seconds).toFixed(3);
}

function kernelTable(kernels) {
  const longest = Math.max(...kernels.map((kernel) => kernel.seconds ?? 0));
  const timeOf = ({ calls, seconds }) => seconds === null ? ["", "", ""] : [
    count(calls), milliseconds(seconds), h("span", { class: "bar", style: `width: ${(100 * seconds) / longest}px` })];
  const rows = kernels.map((kernel) => [
    [kernelLink(kernel), trace.hasParts && faint(` of part ${kernel.part + 1}`),
      kernel.nodes.length > 0 && h("div", {}, faint(kernel.summary))],
    ...(trace.isTimed ? timeOf(kernel) : []),
    validationLine(kernel.steps),
    h("code", {}, kernel.actions.join(" ")),
  ]);
  return table(["Kernel", ...(trace.isTimed ? ["#Calls", "#ms", ""] : []), "Validation", "Loop actions"], rows);
}

function slowestFirst() {
  return trace.kernels.toSorted((a, b) => (b.seconds ?? 0) - (a.seconds ?? 0));
}

function kernelsPage(query) {
  const byTime = query.order === "time";
  const orders = [link("In order", "kernels", {}, !byTime), link("Slowest first", "kernels", { order: "time" }, byTime)];
  return [
    h("h1", {}, "Kernels"),
    h("div", { class: "tools" }, trace.isTimed && orders, faint(trace.timing)),
    kernelTable(byTime ? slowestFirst() : trace.kernels),
  ];
}

function kernelPage(query) {
  const kernel = trace.kernels[query.kernel];
  const actions = kernel.steps.filter((step) => kernel.actions.includes(step.name));
  return [
    stepList(kernel, null),
    h("div", { class: "step" }, h("div", {},
      h("h1", {}, kernel.name),
      facts([
        ["Time", kernel.seconds === null ? faint(trace.timing) : `${milliseconds(kernel.seconds)} ms in ${counted(kernel.calls, "call")}`],
        ["Launch", kernel.launch],
        ["Each call", kernel.source !== null && `${counted(Math.round(kernel.operations), "operation")} on ${counted(kernel.bytes, "byte")}`],
        ["Loop actions", actions.length ? actions.map((step) => [link(h("code", {}, step.name), "step", { step: step.id }), " "]) : "none"],
      ]),
      kernel.nodes.length > 0 && [h("h2", {}, "Nodes of the model"), nodeList(kernel.nodes)],
      h("h2", {}, "Validation"), validationDetails(kernel.steps),
      kernel.source !== null && [h("h2", {}, "Source"), listing(trace.texts[kernel.source])])),
  ];
}

function fusionPage() {
  const sections = Object.entries(trace.fusionClasses).map(([name, summary]) => {
    const rows = trace.fusions.filter((note) => note.class === name).map((note) => {
      const answer = note.happened ? "yes" : "no";
      const [first] = note.nodes;
      const subject = [h("code", {}, note.subject), first !== undefined && faint(` in ${first.op} ${first.name}`)];
      return [h("span", { class: answer }, answer), subject, count(note.count), note.reason];
    });
    return [h("h2", {}, name, " ", faint(summary)), rows.length ? table(["Fused", "What", "#Times", "Why"], rows) : faint("Nothing here calls for it.")];
  });
  return [h("h1", {}, "Fusion"), sections];
}
