// The bottom-up and top-down tables. A row's children are worked out when it is opened.
class CallTable {
  static PAGE = 15;
  static OPENED_SHARE = 0.2;
  static OPENED_DEPTH = 40;
  static MOST_INDENTS = 40;

  constructor(model, code) {
    Object.assign(this, { model, code, isTopDown: false, found: null });
    const labelOf = (node) => model.labels[node.labelId];
    this.columns = {
      self: { title: "Self", help: "In the function itself", value: (node) => node.self },
      total: { title: "Total", help: "With all that it calls", value: (node) => node.total },
      amount: { value: (node) => (this.isTopDown ? node.total : node.self) },
      samples: { title: "Samples", value: (node) => this.samplesOf(node) },
      name: { title: "Function", isText: true, value: (node) => labelOf(node).name },
      module: { title: "Module", isText: true, value: (node) => labelOf(node).module },
    };
    // For each table: its order, and by path, which rows are open and how many children they show.
    this.states = [this.columns.self, this.columns.total].map((column) => ({
      sorter: new Sorter(column, () => this.update()),
      isOpen: new Map(),
      shown: new Map(),
    }));
    offerChoice([$("#bottom-up"), $("#top-down")], (index) => {
      this.isTopDown = index === 1;
      this.update();
    });
    // Every wait ends in the scheduler, so its callers say more than its leaf.
    this.isTopDown = model.data.series[model.data.first_series].is_derived;
    $("#top-down").ariaPressed = this.isTopDown;
    $("#bottom-up").ariaPressed = !this.isTopDown;
  }

  get state() {
    return this.states[Number(this.isTopDown)];
  }

  samplesOf(node) {
    return this.isTopDown ? node.totalSamples : node.selfSamples;
  }

  roots() {
    const { model, found } = this;
    if (this.isTopDown) return new Callees(model, 0).children;
    return model.functions.filter((node) => node.hasChildren && (!found || found[node.labelId]));
  }

  nameCell(node, depth, path, isOpen) {
    const label = this.model.labels[node.labelId];
    const subject = this.code.subjectFor(label);
    const showCode = (event) => {
      event.stopPropagation();
      this.code.reveal(subject);
    };
    const line = element(
      "div",
      node.hasChildren
        ? keyedButton("plain.twist", path, { ariaExpanded: isOpen, ariaLabel: "Open or close" })
        : element("span.twist"),
      swatch(label.colour),
      nameText(label),
      describeMarks(node.marks).map((mark) => element("span.tag.muted", mark)),
      subject && element("button.plain.link.tag", { onclick: showCode }, "code"),
    );
    line.style.paddingLeft = `${12 * Math.min(depth, CallTable.MOST_INDENTS)}px`;
    return element("td.name", line);
  }

  makeRow(node, depth, path, isOpen) {
    const { series, weight, labels } = this.model;
    const amount = this.columns.amount.value(node);
    const row = element(
      "tr",
      shareCell(node.self, weight, describeAmount(series, node.self, node.selfSamples)),
      shareCell(node.total, weight, describeAmount(series, node.total, node.totalSamples)),
      element("td.number.muted", amount && formatWeight(series, amount)),
      !series.is_derived && element("td.number.muted", amount && formatCount(this.samplesOf(node))),
      this.nameCell(node, depth, path, isOpen),
      moduleCell(labels[node.labelId]),
    );
    row.classList.toggle("found", Boolean(this.found?.[node.labelId]));
    if (node.hasChildren) {
      row.classList.add("opens");
      row.onclick = () => {
        if (!getSelection().isCollapsed) return; // a name is being copied
        this.state.isOpen.set(path, !isOpen);
        this.update();
      };
    }
    return row;
  }

  // Top-down starts with the heavy paths open, as far as the kernel's door.
  opensByItself(node, depth) {
    const { labels, weight } = this.model;
    return (
      this.isTopDown &&
      depth < CallTable.OPENED_DEPTH &&
      node.total >= CallTable.OPENED_SHARE * weight &&
      labels[node.labelId].kind.name !== "kernel"
    );
  }

  addRows(rows, nodes, depth, parentPath) {
    const { sorter, isOpen, shown } = this.state;
    const limit = shown.get(parentPath) ?? CallTable.PAGE;
    const byWeight = [...nodes].sort((a, b) => b.total - a.total);
    for (const node of sorter.sorted(byWeight).slice(0, limit)) {
      const path = `${parentPath}/${node.key}`;
      const opens = node.hasChildren && (isOpen.get(path) ?? this.opensByItself(node, depth));
      rows.push(this.makeRow(node, depth, path, opens));
      if (opens) this.addRows(rows, node.children, depth + 1, path);
    }
    if (nodes.length <= limit) return;
    const onclick = () => {
      shown.set(parentPath, limit + 100);
      this.update();
    };
    const more = keyedButton(
      "plain.link",
      `${parentPath}+`,
      { onclick },
      `${formatCount(nodes.length - limit)} more…`,
    );
    more.style.marginLeft = `${18 + 12 * Math.min(depth, CallTable.MOST_INDENTS)}px`;
    rows.push(
      element(
        "tr.notice",
        element("td", { colSpan: this.shownColumns.length - 2 }),
        element("td", { colSpan: 2 }, more),
      ),
    );
  }

  update() {
    const { series } = this.model;
    const rows = [];
    this.columns.amount.title = series.name;
    this.columns.amount.help = this.columns.samples.help = this.isTopDown
      ? "Of the total"
      : "Of self";
    this.shownColumns = Object.values(this.columns).filter(
      (column) => !series.is_derived || column !== this.columns.samples,
    );
    this.addRows(rows, this.roots(), 0, "");
    if (!rows.length) rows.push(noticeRow(this.shownColumns.length, "Nothing matches."));
    $("#calls .hint").textContent =
      `Click a row for its ${this.isTopDown ? "callees" : "callers"}.`;
    refill($("#calls table"), [
      this.state.sorter.heading(this.shownColumns),
      element("tbody", rows),
    ]);
  }

  search(found) {
    this.found = found;
    this.update();
  }
}
