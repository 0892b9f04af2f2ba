// Builds elements. Text from the trace is only ever added as text.

function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

/** The address of a page, such as `#rewrites?rule=3`. */
function address(page, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `#${page}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

function link(text, page, query, isCurrent = false) {
  return h("a", { href: address(page, query), "aria-current": isCurrent && "page" }, text);
}

function count(number) {
  return number.toLocaleString("en");
}

function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function faint(text) {
  return h("span", { class: "faint" }, text);
}

/** A column whose title starts with `#` holds numbers. */
function table(titles, rows) {
  const style = (column) => ({ class: titles[column].startsWith("#") && "number" });
  const head = h("tr", {}, titles.map((title, column) => h("th", style(column), title.replace(/^#/, ""))));
  const body = rows.map((row) => h("tr", {}, row.map((cell, column) => h("td", style(column), cell))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}

/** Rows of a name and its value. A row with no value is left out. */
function facts(rows) {
  const given = rows.filter(([, value]) => value);
  return h("table", {}, given.map(([name, value]) => h("tr", {}, h("th", {}, name), h("td", {}, value))));
}

/** A long text is laid out in blocks, each only when it scrolls into sight. */
function listing(text) {
  const linesInBlock = 200;
  const lines = text.trimEnd().split("\n");
  const blocks = [];
  for (let first = 0; first < lines.length; first += linesInBlock) {
    const block = lines.slice(first, first + linesInBlock);
    const style = `content-visibility: auto; contain-intrinsic-height: auto ${block.length}lh; width: max-content`;
    blocks.push(h("div", { style }, block.join("\n") + "\n"));
  }
  return h("pre", {}, blocks);
}
