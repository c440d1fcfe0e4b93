// The samples, and their sums for the selection. page_samples.c describes the columns.

const STEP_GUESSED = 1;
const STEP_INLINED = 2;
const STEP_LABEL_SHIFT = 2;

async function unpackNumbers(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function columnReader(bytes) {
  let position = 0;
  return (Type, count) => {
    const column = new Type(count);
    let next = position;
    for (let i = 0; i < count; i++) {
      let value = 0;
      for (let scale = 1, byte = 0x80; byte & 0x80; scale *= 0x80) {
        byte = bytes[next++];
        value += (byte & 0x7f) * scale;
      }
      column[i] = value;
    }
    position = next;
    return column;
  };
}

// The index of the first of some sorted numbers that is not under `value`.
function lowerBound(numbers, value) {
  let low = 0;
  for (let high = numbers.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (numbers[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const newTallies = (count) => ({
  weight: new Float64Array(count),
  samples: new Uint32Array(count),
});

class Model {
  constructor(data, bytes) {
    const { nodes, rows, moments } = data.counts;
    const read = columnReader(bytes);
    const depth = read(Uint32Array, nodes);
    this.data = data;
    this.labels = data.labels.map(([name, module, kind, colour]) => ({
      name,
      module,
      colour,
      kind: data.kinds[kind],
    }));
    this.step = read(Uint32Array, nodes);
    this.rows = {};
    for (const key of ["series", "thread", "node", "site"])
      this.rows[key] = read(Uint32Array, rows);
    this.moments = {
      time: read(Float64Array, moments), // microseconds
      row: read(Uint32Array, moments),
      weight: read(Float64Array, moments),
    };
    this.linkNodes(depth);
    this.indexLabels();
    this.placeMoments();
    this.rowTallies = newTallies(rows);
    this.self = newTallies(nodes);
    this.total = newTallies(nodes);
  }

  // The nodes under `node` are those from `node + 1` up to `end[node]`.
  linkNodes(depth) {
    const count = depth.length;
    const parent = (this.parent = new Uint32Array(count));
    const end = (this.end = new Uint32Array(count));
    const path = [0];
    for (let node = 1; node < count; node++) {
      parent[node] = path[depth[node] - 1];
      path[depth[node]] = node;
    }
    for (let node = count - 1; node >= 0; node--) {
      end[node] ||= node + 1;
      end[parent[node]] ||= end[node];
    }
  }

  indexLabels() {
    const { step } = this;
    const starts = (this.labelStarts = new Uint32Array(this.labels.length + 1));
    const nodes = (this.labelNodes = new Uint32Array(step.length));
    for (let node = 1; node < step.length; node++) starts[step[node] >>> STEP_LABEL_SHIFT]++;
    for (let label = 1; label < starts.length; label++) starts[label] += starts[label - 1];
    for (let node = step.length - 1; node > 0; node--)
      nodes[--starts[step[node] >>> STEP_LABEL_SHIFT]] = node;
  }

  // In ascending order.
  nodesOf(label) {
    return this.labelNodes.subarray(this.labelStarts[label], this.labelStarts[label + 1]);
  }

  // A sample is an instant, but a wait lasts from its time for as long as its weight.
  placeMoments() {
    const { time, row, weight } = this.moments;
    const lasts = (this.lasts = Uint8Array.from(this.data.series, (series) => series.is_derived));
    let end = 0;
    for (let i = 0; i < time.length; i++) {
      if (i) time[i] += time[i - 1];
      end = Math.max(end, time[i] + (lasts[this.rows.series[row[i]]] ? weight[i] / 1e3 : 0));
    }
    this.hasTimes = end > 0;
    this.span = { start: 0, end: end + 1 };
  }

  // `threads` is a Set or null, and `range` is {start, end} or null.
  select({ seriesIndex, threads, range }) {
    Object.assign(this, { seriesIndex, threads, range, series: this.data.series[seriesIndex] });
    this.sumRows(range ?? this.span);
    this.sumNodes();
    this.weight = this.total.weight[0];
    this.samples = this.total.samples[0];
    this.cachedFunctions = null;
  }

  // Rows of every series are summed, since metrics need them all.
  sumRows({ start, end }) {
    const { time, row: rowOf, weight: weightOf } = this.moments;
    const { weight, samples } = this.rowTallies;
    const { series, thread } = this.rows;
    const { lasts } = this;
    const threadWeights = (this.threadWeights = new Float64Array(this.data.threads.length));
    const last = lowerBound(time, end);
    weight.fill(0);
    samples.fill(0);
    for (let i = lasts.includes(1) ? 0 : lowerBound(time, start); i < last; i++) {
      const row = rowOf[i];
      let amount = weightOf[i];
      if (lasts[series[row]]) {
        amount = Math.min(amount, 1e3 * (end - time[i])) - Math.max(0, 1e3 * (start - time[i]));
        if (amount <= 0) continue;
      } else if (time[i] < start) {
        continue;
      }
      weight[row] += amount;
      samples[row]++;
    }
    const isTaken = Uint8Array.from(threadWeights, (_, index) => this.threads?.has(index) ?? true);
    for (let row = 0; row < weight.length; row++) {
      if (series[row] === this.seriesIndex) threadWeights[thread[row]] += weight[row];
      if (!isTaken[thread[row]]) weight[row] = samples[row] = 0;
    }
  }

  // Adds the selected rows of the shown series to `tallies`, by a column of theirs.
  sumBy(column, tallies) {
    const { weight, samples } = this.rowTallies;
    const { series } = this.rows;
    for (let row = 0; row < weight.length; row++) {
      if (series[row] === this.seriesIndex) {
        tallies.weight[column[row]] += weight[row];
        tallies.samples[column[row]] += samples[row];
      }
    }
    return tallies;
  }

  sumNodes() {
    const { self, parent } = this;
    const { weight, samples } = this.total;
    self.weight.fill(0);
    self.samples.fill(0);
    this.sumBy(this.rows.node, self);
    weight.set(self.weight);
    samples.set(self.samples);
    for (let node = parent.length - 1; node > 0; node--) {
      if (!samples[node]) continue;
      weight[parent[node]] += weight[node];
      samples[parent[node]] += samples[node];
    }
  }

  // Every function and thread name in the selection, as roots of the bottom-up tree.
  get functions() {
    if (!this.cachedFunctions) {
      const { step, end, total } = this;
      const roots = new Array(this.labels.length);
      for (let node = 1; node < step.length; node = total.samples[node] ? node + 1 : end[node]) {
        const label = step[node] >>> STEP_LABEL_SHIFT;
        if (total.samples[node])
          (roots[label] ??= new Callers(this, label, true)).count(node, node);
      }
      this.cachedFunctions = roots.filter(Boolean);
    }
    return this.cachedFunctions;
  }

  // The label of the symbol that holds a node's code, which inlined code counts for in metrics.
  symbolOf(node) {
    while (this.step[node] & STEP_INLINED) node = this.parent[node];
    return this.step[node] >>> STEP_LABEL_SHIFT;
  }

  // The weight of the stacks that have a marked label anywhere on them.
  weightUnder(isMarked) {
    let weight = 0;
    for (let node = 1; node < this.step.length;) {
      const isFound = isMarked[this.step[node] >>> STEP_LABEL_SHIFT];
      if (isFound) weight += this.total.weight[node];
      node = isFound || !this.total.samples[node] ? this.end[node] : node + 1;
    }
    return weight;
  }
}

// Both trees have nodes with key, labelId, marks, self, total, their samples, and children. They
// are good until the selection changes.

class Callees {
  constructor(model, node) {
    this.model = model;
    this.key = node;
    this.labelId = model.step[node] >>> STEP_LABEL_SHIFT;
    this.marks = model.step[node] & (STEP_INLINED | STEP_GUESSED);
    this.self = model.self.weight[node];
    this.total = model.total.weight[node];
    this.selfSamples = model.self.samples[node];
    this.totalSamples = model.total.samples[node];
  }

  get hasChildren() {
    return this.totalSamples > this.selfSamples;
  }

  get children() {
    if (!this.cached) {
      const { end, total } = this.model;
      this.cached = [];
      for (let child = this.key + 1; child < end[this.key]; child = end[child])
        if (total.samples[child]) this.cached.push(new Callees(this.model, child));
    }
    return this.cached;
  }
}

// A function, as reached through one chain of callers. `origins` are its nodes, in ascending order,
// and `tips` are their ancestors at the far end of the chain.
class Callers {
  constructor(model, labelId, isRoot) {
    this.model = model;
    this.key = this.labelId = labelId;
    this.origins = isRoot ? model.nodesOf(labelId) : [];
    this.tips = isRoot ? this.origins : [];
    this.marks = STEP_INLINED | STEP_GUESSED; // those that all its frames have
    this.self = this.total = this.selfSamples = this.totalSamples = this.countedEnd = 0;
  }

  // Origins come in ascending order.
  count(origin, tip) {
    const { self, total, step, end } = this.model;
    this.marks &= step[tip];
    this.self += self.weight[origin];
    this.selfSamples += self.samples[origin];
    // A recursive call is already in the total of the outer one.
    if (origin >= this.countedEnd) {
      this.total += total.weight[origin];
      this.totalSamples += total.samples[origin];
      this.countedEnd = end[origin];
    }
  }

  get hasChildren() {
    return this.model.parent[this.tips[0]] !== 0;
  }

  get children() {
    return (this.cached ??= this.callersWith(this.model.total.samples));
  }

  // Only the callers under which the function itself was sampled.
  get selfChildren() {
    return (this.cachedSelf ??= this.callersWith(this.model.self.samples).sort(
      (a, b) => b.self - a.self,
    ));
  }

  callersWith(samples) {
    const { parent, step } = this.model;
    const groups = new Map();
    for (let i = 0; i < this.origins.length; i++) {
      const caller = parent[this.tips[i]];
      if (!caller || !samples[this.origins[i]]) continue;
      const label = step[caller] >>> STEP_LABEL_SHIFT;
      let group = groups.get(label);
      if (!group) groups.set(label, (group = new Callers(this.model, label, false)));
      group.origins.push(this.origins[i]);
      group.tips.push(caller);
      group.count(this.origins[i], caller);
    }
    return [...groups.values()];
  }
}

const describeMarks = (marks) =>
  [marks & STEP_INLINED && "inlined", marks & STEP_GUESSED && "guessed"].filter(Boolean);
