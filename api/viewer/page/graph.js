// Shows a graph that Graphviz has laid out: drag to move, scroll to zoom, click a box for its edges.

const readableScale = 1.25;

class Camera {
  constructor(svg) {
    this.svg = svg;
    const { width, height } = svg.viewBox.baseVal;
    this.whole = { width, height };
    this.scale = readableScale;
    this.centre = { x: width / 2, y: 0 };
  }

  show() {
    const [width, height] = [this.svg.clientWidth / this.scale, this.svg.clientHeight / this.scale];
    this.svg.setAttribute("viewBox", `${this.centre.x - width / 2} ${this.centre.y - height / 2} ${width} ${height}`);
  }

  scaleToFit() {
    const { clientWidth, clientHeight } = this.svg;
    return Math.min(readableScale, (0.96 * clientWidth) / this.whole.width, (0.96 * clientHeight) / this.whole.height);
  }

  fit() {
    this.scale = this.scaleToFit();
    this.centre = { x: this.whole.width / 2, y: this.whole.height / 2 };
    this.show();
  }

  lookAt(node) {
    // Graphviz draws upwards from the bottom edge.
    const box = node.getBBox();
    this.centre = { x: box.x + box.width / 2, y: this.whole.height + box.y + box.height / 2 };
    this.scale = Math.max(this.scale, readableScale);
    this.show();
  }

  move(right, down) {
    this.centre.x -= right / this.scale;
    this.centre.y -= down / this.scale;
    this.show();
  }

  /** Keeps in place the point that is `right` and `down` from the centre, in pixels. */
  zoom(factor, right = 0, down = 0) {
    const scale = Math.min(4, Math.max(this.scaleToFit() / 2, this.scale * factor));
    this.centre.x += right / this.scale - right / scale;
    this.centre.y += down / this.scale - down / scale;
    this.scale = scale;
    this.show();
  }
}

function steerWithPointer(svg, camera, onClick) {
  let dragged = null;
  svg.onwheel = (event) => {
    event.preventDefault();
    const box = svg.getBoundingClientRect();
    const factor = Math.exp(-0.002 * event.deltaY);
    camera.zoom(factor, event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2);
  };
  svg.onpointerdown = (event) => {
    dragged = { node: event.target.closest(".node"), last: event, distance: 0 };
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    if (!dragged) return;
    const [right, down] = [event.clientX - dragged.last.clientX, event.clientY - dragged.last.clientY];
    dragged.last = event;
    dragged.distance += Math.hypot(right, down);
    camera.move(right, down);
  };
  svg.onpointerup = () => {
    if (dragged?.distance < 4) onClick(dragged.node);
    dragged = null;
  };
  svg.onpointercancel = () => (dragged = null);
}

/** `relabel` may give a box a new first line, and `describe` what to show beside it. Both get its id. */
function graphView(text, { relabel, describe }) {
  const svg = document.adoptNode(new DOMParser().parseFromString(text, "image/svg+xml").documentElement);
  const camera = new Camera(svg);
  const nodes = [...svg.querySelectorAll(".node")];
  const edges = [...svg.querySelectorAll(".edge")];
  const ends = new Map(edges.map((edge) => [edge, edge.querySelector("title").textContent.split("->")]));
  for (const title of svg.querySelectorAll("title")) title.remove();
  for (const node of nodes) {
    const label = relabel(node.id);
    if (label) node.querySelector("text").textContent = label;
  }

  const aside = h("aside", {});
  const choose = (chosen) => {
    for (const node of nodes) node.classList.toggle("chosen", node === chosen);
    for (const edge of edges) edge.classList.toggle("chosen", ends.get(edge).includes(chosen?.id));
    aside.replaceChildren(...(chosen ? describe(chosen.id) : []));
  };
  steerWithPointer(svg, camera, choose);

  let found = [];
  let current = 0;
  const tally = faint("");
  const goTo = (position) => {
    current = position % Math.max(found.length, 1);
    tally.textContent = !search.value ? "" : found.length ? `${current + 1} of ${found.length}` : "no match";
    if (found.length) camera.lookAt(found[current]);
  };
  const search = h("input", {
    type: "search",
    placeholder: "Find a box",
    "aria-label": "Find a box; Enter goes to the next",
    oninput: () => {
      found = nodes.filter((node) => node.classList.toggle("found", !!search.value && node.textContent.includes(search.value)));
      goTo(0);
    },
    onkeydown: (event) => event.key === "Enter" && goTo(current + 1),
  });

  // A graph too large to read whole opens at an input, or else at its top.
  const open = () => {
    if (camera.scaleToFit() > 0.55 || !nodes.length) return camera.fit();
    camera.lookAt(svg.querySelector(".node.input") ?? nodes[0]);
    camera.move(0, -0.35 * svg.clientHeight);
  };
  let isOpen = false;
  const canvas = h("div", { class: "canvas" }, svg, aside);
  const watcher = new ResizeObserver(() => {
    if (!svg.isConnected) return watcher.disconnect();
    isOpen ? camera.show() : open();
    isOpen = true;
  });
  watcher.observe(canvas);
  watcher.observe(aside);

  const button = (label, onclick) => h("button", { onclick }, label);
  const tools = h("div", { class: "tools" }, search, button("Whole graph", () => camera.fit()),
    button("Zoom in", () => camera.zoom(1.5)), button("Zoom out", () => camera.zoom(1 / 1.5)), tally);
  return h("div", { class: "graph" }, tools, canvas);
}
