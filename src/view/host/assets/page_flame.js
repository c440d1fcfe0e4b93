// The flame graph. Only frames wide enough to see are laid out, and only rows in view are drawn.
class Flame {
  static ROW = 19;
  static LEAST_ROWS = 10; // in view, if there are as many
  static MOST_ROWS = 36;
  static NOTABLE_WIDTH = 16; // rows with only narrower frames are reached by scrolling
  static LEAST_WIDTH = 0.75;

  constructor(model) {
    this.model = model;
    this.canvas = $("#flame canvas");
    this.scroller = $("#flame .scroller");
    this.isInverted = false;
    this.zoomKeys = []; // outlives a change of selection, as nodes do not
    this.found = null;
    offerChoice([$("#upright"), $("#inverted")], (index) => {
      this.isInverted = index === 1;
      this.zoomKeys = [];
      this.update();
    });
    $("#reset").onclick = () => this.zoom(null);
    this.scroller.onscroll = () => this.draw();
    this.canvas.onclick = (event) => this.frameAt(event) && this.zoom(this.frameAt(event));
    this.canvas.onmousemove = (event) => this.hover(event);
    this.canvas.onmouseleave = hideTooltip;
    const kinds = new Set(model.labels.map((label) => label.kind));
    fill(
      $("#legend"),
      model.data.kinds
        .filter((kind) => kinds.has(kind))
        .map((kind) => element("span", swatch(kind.colour), kind.name)),
    );
  }

  weightOf(node) {
    return this.isInverted ? node.self : node.total;
  }

  childrenOf(node) {
    return this.isInverted ? node.selfChildren : node.children;
  }

  labelOf(frame) {
    return frame.parent
      ? this.model.labels[frame.node.labelId]
      : { name: "all", colour: "#c3cad4" };
  }

  update() {
    const { model } = this;
    this.root = !this.isInverted
      ? new Callees(model, 0)
      : {
          self: model.weight,
          selfSamples: model.samples,
          selfChildren: model.functions.filter((node) => node.self).sort((a, b) => b.self - a.self),
        };
    $("#flame .hint").textContent = !model.series.has_stacks
      ? "This event has no call stacks: record with -g."
      : `${this.isInverted ? "Sampled functions, with their callers below. " : ""}Click a frame to zoom.`;
    this.layOut();
  }

  zoom(frame) {
    this.zoomKeys = [];
    for (; frame?.parent; frame = frame.parent) this.zoomKeys.unshift(frame.node.key);
    this.layOut();
  }

  layOut() {
    const width = (this.width = this.canvas.clientWidth);
    const rows = (this.rows = [[{ node: this.root, left: 0, width, parent: null }]]);
    for (const key of this.zoomKeys) {
      const [parent] = rows.at(-1);
      const node = this.childrenOf(parent.node).find((child) => child.key === key);
      if (!node) break;
      rows.push([{ node, left: 0, width, parent }]);
    }
    this.focusDepth = rows.length - 1;
    const scale = width / this.weightOf(rows.at(-1)[0].node);
    for (let row = rows.at(-1); row.length;) {
      const next = [];
      for (const parent of row) {
        let { left } = parent;
        for (const node of this.childrenOf(parent.node)) {
          const size = scale * this.weightOf(node);
          if (size >= Flame.LEAST_WIDTH) next.push({ node, left, width: size, parent });
          left += size;
        }
      }
      if (next.length) rows.push(next);
      row = next;
    }
    $("#reset").hidden = !this.focusDepth;
    this.canvas.parentNode.style.height = `${rows.length * Flame.ROW}px`;
    const notable = rows.findLastIndex((row) =>
      row.some((frame) => frame.width >= Flame.NOTABLE_WIDTH),
    );
    this.height =
      Flame.ROW * Math.min(rows.length, Flame.MOST_ROWS, Math.max(Flame.LEAST_ROWS, notable + 3));
    this.scroller.style.maxHeight = `${this.height}px`;
    this.canvas.style.height = `${this.height}px`;
    this.draw();
  }

  draw() {
    const { ROW } = Flame;
    const context = freshContext(this.canvas, this.width, this.height);
    const top = this.scroller.scrollTop;
    const font = `12px ${themeColour("--mono")}`;
    const isDark = document.documentElement.classList.contains("dark");
    context.font = font;
    const column = context.measureText("M").width;
    for (let depth = Math.floor(top / ROW); depth * ROW < top + this.height; depth++) {
      const y = depth * ROW - top;
      for (const frame of this.rows[depth] ?? []) {
        const label = this.labelOf(frame);
        const isFound = this.found && frame.parent && this.found[frame.node.labelId];
        const isFaint = !isFound && (this.found || depth < this.focusDepth);
        context.globalAlpha = isFaint ? 0.28 : isDark ? 0.9 : 1;
        context.fillStyle = label.colour;
        context.fillRect(frame.left, y, frame.width - Math.min(1, frame.width / 4), ROW - 1);
        if (frame.width < 3 * column) continue;
        context.globalAlpha = isFaint ? 0.7 : 1;
        context.fillStyle = isFaint && isDark ? "#fff" : "#1c2128";
        context.font = frame.node.marks ? `italic ${font}` : font;
        context.fillText(
          fitName(label.name, Math.floor((frame.width - 8) / column)),
          frame.left + 4,
          y + 13,
          frame.width - 6,
        );
      }
    }
  }

  frameAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / Flame.ROW)];
    return row?.find(
      (frame) => event.offsetX >= frame.left && event.offsetX < frame.left + frame.width,
    );
  }

  hover(event) {
    const { model } = this;
    const frame = this.frameAt(event);
    this.canvas.style.cursor = frame ? "pointer" : "";
    if (!frame) return hideTooltip();
    const { node } = frame;
    const label = this.labelOf(frame);
    const figures = (heading, weight, samples) =>
      element(
        "div",
        `${heading} ${formatShare(weight, model.weight)} (${describeAmount(model.series, weight, samples)})`,
      );
    return showTooltip(
      event,
      element("b", fitName(label.name, 600)),
      element("div.muted", [label.module, ...describeMarks(node.marks)].filter(Boolean).join(", ")),
      figures("total", this.weightOf(node), this.isInverted ? node.selfSamples : node.totalSamples),
      !this.isInverted && node.self > 0 && figures("self", node.self, node.selfSamples),
    );
  }

  search(found) {
    this.found = found;
    this.draw();
  }
}
