// Adds zoom, search and tooltips to a flame graph that is already drawn.
(() => {
  const svg = document.documentElement;
  const group = document.getElementById("frames");
  const header = document.getElementById("header");
  const settings = group.dataset;
  const margin = Number(settings.margin);
  const inset = Number(settings.inset);
  const drawn = { width: svg.width.baseVal.value, height: svg.height.baseVal.value };
  const CONTROLS_WIDTH = 520;

  // Each comes before those that it calls, so a frame and all under it are one run.
  const frames = [...group.children].map((element, index) => {
    const [depth, left, width] = element.dataset.box.split(" ").map(Number);
    const [title, rect, text] = element.children;
    const [name, ...details] = title.textContent.split("\n");
    return { element, index, depth, left, width, title, rect, text, name, details };
  });
  const open = [];
  for (const frame of frames) {
    for (const closed of open.splice(frame.depth)) closed.end = frame.index;
    open.push(frame);
  }
  for (const frame of open) frame.end = frames.length;
  const frameOf = new Map(frames.map((frame) => [frame.element, frame]));

  function addHtml(parent, tag, properties) {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    return parent.appendChild(Object.assign(element, properties));
  }

  function addIsland(parent, attributes) {
    const island = document.createElementNS(svg.namespaceURI, "foreignObject");
    for (const [name, value] of Object.entries(attributes)) island.setAttribute(name, value);
    return parent.appendChild(island);
  }

  const island = addIsland(header, { y: 9, width: CONTROLS_WIDTH, height: 36 });
  const controls = addHtml(island, "div", { id: "controls" });
  const found = addHtml(controls, "span", { id: "found" });
  const reset = addHtml(controls, "button", { id: "reset", textContent: "Reset zoom" });
  const search = addHtml(controls, "input", {
    id: "search",
    type: "search",
    placeholder: "Search: text or /regex/",
    ariaLabel: "Search",
  });
  const overlay = addIsland(svg, { id: "overlay", width: "100%", height: "100%" });
  const tooltip = addHtml(overlay, "div", { id: "tooltip", hidden: true });

  let focus = frames[0];
  let hovered = null;

  function place(frame, left, width) {
    frame.rect.setAttribute("x", left);
    frame.rect.setAttribute("width", width - Math.min(1, width / 4));
    frame.text.setAttribute("x", left + inset);
    frame.text.textContent = fitName(frame.name, Math.floor((width - 2 * inset) / settings.column));
  }

  function draw() {
    // A window's height leaves room for the tooltip; a little is kept back for a scroll bar.
    const height = Math.max(drawn.height, innerHeight - 20);
    svg.setAttribute("height", height);
    const width = "fills" in settings ? Math.max(visualViewport.width, 400) : drawn.width;
    const span = width - 2 * margin;
    svg.setAttribute("width", width);
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    island.setAttribute("x", width - margin - CONTROLS_WIDTH + 3);
    reset.hidden = focus === frames[0];
    for (const frame of frames) {
      const isAbove = frame.index < focus.index && frame.end > focus.index;
      const size = (frame.width / focus.width) * span;
      const isShown = frame.index >= focus.index && frame.index < focus.end && size >= 0.1;
      frame.element.classList.toggle("above", isAbove);
      frame.element.classList.toggle("hidden", !isAbove && !isShown);
      if (isAbove) place(frame, margin, span);
      else if (isShown)
        place(frame, margin + ((frame.left - focus.left) / focus.width) * span, size);
    }
  }

  function zoom(frame) {
    focus = frame;
    draw();
  }

  function mark() {
    const matches = nameMatcher(search.value);
    let share = 0;
    let counted = 0; // the frames before this lie under a match
    group.classList.toggle("searching", Boolean(matches));
    for (const frame of frames) {
      const isFound = Boolean(matches) && frame.index > 0 && matches(frame.name);
      frame.element.classList.toggle("found", isFound);
      if (isFound && frame.index >= counted) {
        share += frame.width;
        counted = frame.end;
      }
    }
    const figure = `${"partial" in settings ? "at least " : ""}${(100 * share).toFixed(2)}%`;
    found.textContent = !matches
      ? ""
      : `Matched ${figure}${"comparison" in settings ? " of the width" : ""}`;
  }

  // While ours shows, the title is taken out, or the browser would show it too.
  function hover(event) {
    const frame = event.type === "mousemove" ? frameOf.get(event.target.parentNode) : null;
    if (frame !== hovered) {
      hovered?.element.prepend(hovered.title);
      hovered = frame;
      frame?.title.remove();
      tooltip.hidden = !frame;
      tooltip.textContent = "";
      if (frame) {
        addHtml(tooltip, "b", { textContent: fitName(frame.name, 600) });
        tooltip.append(frame.details.join("\n"));
      }
    }
    if (!frame) return;
    const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight - 20;
    const right = scrollX + visualViewport.width - tooltip.offsetWidth - 8;
    tooltip.style.left = `${Math.max(0, Math.min(event.pageX + 12, right))}px`;
    tooltip.style.top = `${event.pageY + (below ? 18 : -10 - tooltip.offsetHeight)}px`;
  }

  group.addEventListener("click", (event) => zoom(frameOf.get(event.target.parentNode)));
  group.addEventListener("mousemove", hover);
  group.addEventListener("mouseleave", hover);
  reset.addEventListener("click", () => zoom(frames[0]));
  search.addEventListener("input", mark);
  addEventListener("resize", draw);
  addEventListener("scroll", () => header.setAttribute("transform", `translate(0 ${scrollY})`));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      search.value = "";
      mark();
      zoom(frames[0]);
    } else if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  draw();
  if (!("hangs" in settings)) scrollTo(0, drawn.height);
})();
