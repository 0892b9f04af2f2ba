// The pages of rules, and of their rewrites.

const rewritesOnPage = 100;

function verdictOf(rule) {
  return h("span", { class: rule.verdict }, rule.scope);
}

function ruleLink(rule) {
  return link(rule.name, "rule", { rule: rule.id });
}

function rulesPage() {
  const rows = trace.rules
    .toSorted((a, b) => b.uses - a.uses)
    .map((rule) => [ruleLink(rule), count(rule.uses), h("code", {}, rule.text), verdictOf(rule)]);
  return [h("h1", {}, "Rules that were used"), table(["Rule", "#Uses", "Text", "Verdict"], rows)];
}

function rulePage(query) {
  const rule = trace.rules[query.rule];
  return [
    h("h1", {}, rule.name),
    h("pre", { style: "white-space: pre-wrap" }, rule.text),
    facts([["Verdict", verdictOf(rule)], ["Types", rule.types], ["Licences", rule.licences],
           ["Source", h("code", {}, rule.where)], ["Uses", count(rule.uses)]]),
    rule.failure && h("pre", {}, rule.failure),
    h("h2", {}, "Rewrites"),
    rule.rewrites.length ? rewriteList(rule.rewrites, "rule", query) : faint("A pass applies this rule, and the rewriter does not."),
  ];
}

function rewritesPage(query) {
  return [h("h1", {}, "Rewrites"), rewriteList(trace.rewrites, "rewrites", query)];
}

function rewriteEntry({ id, rule, step, before, after, legend }) {
  return h("div", { class: "rewrite" },
    h("div", { class: "tools" }, faint(count(id + 1)), ruleLink(rule), verdictOf(rule), h("span", {}, faint("in "), stepLink(step))),
    faint("before"), h("code", {}, before),
    faint("after"), h("code", {}, after),
    legend && [faint("where"), h("code", { class: "faint" }, legend.trimEnd().replaceAll("\n", ";  "))]);
}

/** One page of them, with a search. Its place in the list is kept in the address of `page`. */
function rewriteList(rewrites, page, query) {
  const shown = h("div", {});
  const show = (find, first) => {
    const matches = (rewrite) => [rewrite.rule.name, rewrite.before, rewrite.after].some((text) => text.includes(find));
    const chosen = find ? rewrites.filter(matches) : rewrites;
    const last = Math.min(first + rewritesOnPage, chosen.length);
    const turn = (label, to) => link(label, page, { ...query, find, first: to });
    const pager = () => h("div", { class: "tools" },
      h("span", { class: "place" }, chosen.length ? `${count(first + 1)} to ${count(last)} of ${count(chosen.length)}` : "None"),
      first > 0 && turn("Previous", Math.max(first - rewritesOnPage, 0)),
      last < chosen.length && turn("Next", last));
    shown.replaceChildren(pager(), ...chosen.slice(first, last).map(rewriteEntry), chosen.length > rewritesOnPage ? pager() : "");
  };
  const search = h("input", {
    type: "search",
    placeholder: "Find a rule or a term",
    "aria-label": "Find a rule or a term",
    value: query.find,
    oninput: () => {
      history.replaceState(null, "", address(page, { ...query, find: search.value, first: null }));
      show(search.value, 0);
    },
  });
  show(query.find ?? "", Number(query.first ?? 0));
  return h("div", {}, h("div", { class: "tools" }, search), shown);
}
