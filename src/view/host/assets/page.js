// Holds the selection, and tells each part of the page when it changes.
class Page {
  constructor(model) {
    const select = (changes) => this.select(changes);
    this.model = model;
    this.selection = { seriesIndex: model.data.first_series, threads: null, range: null };
    this.timeline = new Timeline(model, select);
    this.flame = new Flame(model);
    this.code = new HotCode(model);
    this.calls = new CallTable(model, this.code);
    this.metrics = new MetricTable(model);
    this.found = null;
    this.offerEvents();
    $("#clear").onclick = () => select({ threads: null, range: null });
    $("#search").oninput = () => this.search();
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("resize", () => this.redraw());
    select({});
  }

  offerEvents() {
    const { series, first_series: first } = this.model.data;
    const offered = [...series.keys()].filter((index) => series[index].samples);
    const buttons = offered.map((index) =>
      element("button", { ariaPressed: index === first }, series[index].name),
    );
    fill($("#events"), buttons);
    offerChoice(buttons, (choice) => this.select({ seriesIndex: offered[choice] }));
  }

  select(changes) {
    const { model } = this;
    const { threads, range } = Object.assign(this.selection, changes);
    model.select(this.selection);
    const scope = [threads && plural(threads.size, "thread"), range && describeRange(range)].filter(
      Boolean,
    );
    fill($("#selection"), [
      element("b", describeAmount(model.series, model.weight, model.samples)),
      scope.length > 0 &&
        element(
          "span.muted",
          ` · ${formatShare(model.weight, model.series.weight)} of all · ${scope.join(" · ")}`,
        ),
    ]);
    $("#clear").hidden = !scope.length;
    for (const part of [this.timeline, this.flame, this.code, this.calls, this.metrics])
      part.update();
    this.showFound();
  }

  search() {
    const matches = nameMatcher($("#search").value);
    this.found = matches && Uint8Array.from(this.model.labels, (label) => matches(label.name));
    for (const part of [this.flame, this.calls, this.metrics]) part.search(this.found);
    this.showFound();
  }

  showFound() {
    const { model, found } = this;
    $("#found").textContent = found
      ? `Matched ${formatShare(model.weightUnder(found), model.weight)}`
      : "";
  }

  press(event) {
    if (event.key === "/" && event.target !== $("#search")) {
      event.preventDefault();
      $("#search").focus();
    } else if (event.key === "Escape") {
      $("#search").value = "";
      this.search();
      this.flame.zoom(null);
      this.select({ threads: null, range: null });
    }
  }

  redraw() {
    this.timeline.draw();
    this.flame.layOut();
  }
}

(async () => {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let page = null;
  function setTheme(isDark) {
    document.documentElement.classList.toggle("dark", isDark);
    page?.redraw();
  }
  setTheme(system.matches);
  system.onchange = () => setTheme(system.matches);
  $("#theme").onclick = () => setTheme(!document.documentElement.classList.contains("dark"));
  try {
    const data = JSON.parse($("#data").textContent);
    const model = new Model(data, await unpackNumbers($("#numbers").textContent));
    $("main").hidden = false;
    showOverview(data);
    page = new Page(model);
    $("#loading").remove();
  } catch (error) {
    $("#loading").textContent =
      `This page cannot be shown (${error.message}). ` +
      "Its file may be damaged, or the browser older than 2023.";
    throw error;
  } finally {
    document.body.ariaBusy = false;
  }
})();
