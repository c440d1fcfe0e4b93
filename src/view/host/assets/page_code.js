// The hottest functions' source and instructions, with the selection's samples.
class HotCode {
  static CONTEXT = 3; // rows kept round a hot one
  static SHORT = 40; // a function of no more rows is never folded

  constructor(model) {
    Object.assign(this, { model, subjects: model.data.code, chosen: null, showsAll: false });
    offerChoice([$("#hot-rows"), $("#all-rows")], (index) => {
      this.showsAll = index === 1;
      this.showListing();
    });
  }

  subjectFor(label) {
    return this.listed.find(
      ({ name, module, rows }) => name === label.name && module === label.module && rows.length,
    );
  }

  reveal(subject) {
    this.choose(subject);
    $("#code").scrollIntoView();
  }

  choose(subject) {
    this.chosen = subject;
    this.show();
  }

  update() {
    const { model } = this;
    this.listed = [];
    if (this.subjects.length && !model.series.is_derived) {
      const sites = (this.sites = model.sumBy(
        model.rows.site,
        newTallies(model.data.counts.sites),
      ));
      for (const subject of this.subjects) {
        subject.weight = subject.sites.reduce((sum, [site]) => sum + sites.weight[site], 0);
        subject.samples = subject.sites.reduce((sum, [site]) => sum + sites.samples[site], 0);
      }
      this.listed = this.subjects
        .filter(({ weight }) => weight)
        .sort((a, b) => b.weight - a.weight);
    }
    $("#code").hidden = !this.listed.length;
    if (this.listed.length) this.show();
  }

  show() {
    const { listed, model } = this;
    const shown = (this.shown = listed.includes(this.chosen)
      ? this.chosen
      : (listed.find(({ rows }) => rows.length) ?? listed[0]));
    refill(
      $("#subjects"),
      listed.map((subject, index) =>
        keyedButton(
          "subject",
          index,
          {
            title: `${subject.name} in ${subject.module}`,
            ariaPressed: subject === shown,
            onclick: () => this.choose(subject),
          },
          element("code", subject.name),
          element("span", formatShare(subject.weight, model.weight)),
        ),
      ),
    );
    $("#code .hint").textContent =
      `${fitName(shown.name, 60)} in ${shown.module}: ` +
      `${describeAmount(model.series, shown.weight, shown.samples)}. Shares are of the function.`;
    fill($("#code .remarks"), [
      (shown.failure || shown.remark) &&
        warning(shown.failure && `${shown.failure}.`, shown.remark),
    ]);
    $("#code .scroller").hidden = !shown.rows.length;
    this.unfolded = new Set();
    this.showListing();
  }

  // A source row has the weight of the instructions after it.
  weighRows() {
    const { rows, sites } = this.shown;
    const weights = new Float64Array(rows.length);
    for (const [site, row] of sites) if (row !== undefined) weights[row] += this.sites.weight[site];
    for (let index = rows.length - 1, sum = 0; index >= 0; index--) {
      if (rows[index].address) sum += weights[index];
      else [weights[index], sum] = [sum, 0];
    }
    return weights;
  }

  instructionCell(row) {
    const jump =
      row.jump !== undefined &&
      element(
        "button.plain.link",
        { onclick: () => this.goTo(row.jump) },
        `${this.shown.rows[row.jump].address} ${this.shown.rows.indexOf(row) < row.jump ? "↓" : "↑"}`,
      );
    const target = jump || (row.target && element("b", row.target));
    const separator = target && row.operands && !/[, ]$/.test(row.operands) ? " " : "";
    return element("td", `  ${row.text.padEnd(7)} ${row.operands}${separator}`, target);
  }

  makeRow(index, weight, peak) {
    const row = this.shown.rows[index];
    const share = element("td.number", weight ? formatShare(weight, this.shown.weight) : "");
    if (!row.address) {
      return element(
        "tr.source",
        share,
        element("td.number.muted", row.line ? `${row.file}:${row.line}` : ""),
        element(
          "td",
          row.text.trim(),
          row.inlined && element("span.muted", `  inlined from ${row.inlined}`),
        ),
      );
    }
    const made = element(
      "tr.instruction",
      { id: `row${index}` },
      share,
      element("td.number.muted", row.address),
      this.instructionCell(row),
    );
    if (weight) made.style.setProperty("--heat-share", 0.06 + (0.34 * weight) / peak);
    return made;
  }

  foldRow(first, end) {
    const onclick = () => {
      for (let index = first; index < end; index++) this.unfolded.add(index);
      this.showListing(null);
    };
    return element(
      "tr.notice",
      element("td", { colSpan: 2 }),
      element("td", element("button.plain.link", { onclick }, `  ⋯ ${plural(end - first, "row")}`)),
    );
  }

  goTo(target) {
    for (let index = target - HotCode.CONTEXT; index <= target + HotCode.CONTEXT; index++)
      this.unfolded.add(index);
    this.showListing(target);
    $(`#row${target}`).classList.add("reached");
  }

  // Scrolls to a row: by default the hottest, and for null nowhere.
  showListing(target) {
    const { CONTEXT, SHORT } = HotCode;
    const { rows } = this.shown;
    const weights = this.weighRows();
    const isKept = new Uint8Array(rows.length).fill(this.showsAll || rows.length <= SHORT);
    const made = [];
    let [hottest, peak] = [-1, 0];
    weights.forEach((weight, index) => {
      if (weight) isKept.fill(1, Math.max(0, index - CONTEXT), index + CONTEXT + 1);
      if (rows[index].address && weight > peak) [hottest, peak] = [index, weight];
    });
    for (const index of this.unfolded) isKept[index] = 1;
    for (let index = 0; index < rows.length;) {
      let end = index;
      while (end < rows.length && !isKept[end]) end++;
      if (end - index > CONTEXT) made.push(this.foldRow(index, end));
      else made.push(this.makeRow(index, weights[index], peak));
      index = end - index > CONTEXT ? end : index + 1;
    }
    fill($("#listing"), [element("tbody", made)]);
    const scroller = $("#code .scroller");
    const row = target !== null && $(`#row${target ?? hottest}`);
    if (row) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
  }
}
