// Unpacks the trace, and shows the page that the address names. All these files become one module.

let trace;

async function unpack() {
  const packed = atob(document.getElementById("trace").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** Turns the numbers by which the parts of the trace name each other into references. */
function connect() {
  const { texts, steps, kernels, rules } = trace;
  rules.forEach((rule, id) => Object.assign(rule, { id, rewrites: [] }));
  kernels.forEach((kernel, id) => Object.assign(kernel, { id, steps: [] }));
  trace.stages = [];
  steps.forEach((step, id) => {
    Object.assign(step, { id, rewrites: [], kernel: kernels[step.kernel] });
    const siblings = step.kernel?.steps ?? trace.stages;
    const earlier = siblings.findLast((other) => other.text !== null);
    step.isIdle = step.text !== null && step.text === earlier?.text;
    siblings.push(step);
    if (step.kernel) step.kernel.part = step.part;
    if (step.name === "hoist_stages") step.kernel.text = step.text;
  });
  trace.rewrites = trace.rewrites.map(([rule, step, before, after, legend], id) => {
    const rewrite = { id, rule: rules[rule], step: steps[step], before: texts[before], after: texts[after], legend: texts[legend] };
    rewrite.rule.rewrites.push(rewrite);
    rewrite.step.rewrites.push(rewrite);
    return rewrite;
  });
  trace.hasParts = steps.some((step) => step.part > 0 && step.text !== null);
  trace.isTimed = kernels.some((kernel) => kernel.seconds !== null);
}

function overviewPage() {
  const byVerdict = Map.groupBy(trace.rules, (rule) => rule.verdict);
  const rules = [...byVerdict].map(([verdict, some]) => [", ", h("span", { class: verdict }, `${some.length} ${verdict}`)]);
  const seconds = trace.kernels.reduce((sum, kernel) => sum + (kernel.seconds ?? 0), 0);
  const fusions = (happened) => count(trace.fusions.reduce((sum, note) => sum + (note.happened === happened ? note.count : 0), 0));
  return [
    h("h1", {}, trace.model),
    trace.error && [h("p", { class: "refuted" }, "The trace ends at this error."), h("pre", {}, trace.error)],
    facts([
      ["Back end", trace.backend],
      ["Kernels", link(count(trace.kernels.length), "kernels")],
      ["Time in kernels", [trace.isTimed && `${milliseconds(seconds)} ms. `, faint(trace.timing)]],
      ["Rewrites", link(count(trace.rewrites.length), "rewrites")],
      ["Rules", [link(`${trace.rules.length} used`, "rules"), rules]],
      ["Fusions", link(`${fusions(true)} made, ${fusions(false)} not made`, "fusion")],
      ["Obligations", validationLine(trace.steps)],
    ]),
    trace.isTimed && [h("h2", {}, "Slowest kernels"), kernelTable(slowestFirst().slice(0, 5))],
    h("h2", {}, "Validation"), validationDetails(trace.steps),
  ];
}

function showPage() {
  const pages = { overview: overviewPage, step: stepPage, kernels: kernelsPage, kernel: kernelPage,
                  fusion: fusionPage, rewrites: rewritesPage, rules: rulesPage, rule: rulePage };
  const [, name, parameters] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const query = Object.fromEntries(new URLSearchParams(parameters));
  const isKnown = Object.hasOwn(pages, name) && (name !== "step" || (query.step ?? 0) in trace.steps) &&
    (name !== "kernel" || query.kernel in trace.kernels) && (name !== "rule" || query.rule in trace.rules);
  const page = isKnown ? name : "overview";
  const isOfKernel = page === "kernel" || (page === "step" && trace.steps[query.step ?? 0].kernel);
  const section = isOfKernel ? "kernels" : page === "rule" ? "rules" : page;

  const sections = { overview: "Overview", step: "Stages", kernels: "Kernels", fusion: "Fusion", rewrites: "Rewrites", rules: "Rules" };
  document.querySelector("nav").replaceChildren(
    h("strong", {}, "Tenet"), ...Object.entries(sections).map(([to, title]) => link(title, to, {}, to === section)), faint(trace.model));
  document.querySelector("main").replaceWith(h("main", { "data-address": location.hash }, pages[page](query)));
  document.querySelector(".steps [aria-current]")?.scrollIntoView({ block: "nearest" });
}

unpack().then((unpacked) => {
  trace = unpacked;
  connect();
  document.title = `${trace.model} - Tenet`;
  addEventListener("hashchange", showPage);
  showPage();
});
