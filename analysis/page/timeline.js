// Paints a timeline's spans at the current zoom, and names the spans under the pointer.
// figures/timeline.py packs them. Each colour's area is in proportion to its time: a column of
// pixels is divided between compute, MPI and waiting, and what rounding loses goes to the next column.
const PARTS = 3;
const WHOLE_SLICE = 2 ** 16 - 1;
// Thinner lanes, in CSS pixels, are painted together in strips.
const THINNEST_LANE = 7;
const STRIP = 3;

function unpacked({ type, base64 }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let nth = 0; nth < text.length; nth++) bytes[nth] = text.charCodeAt(nth);
  return new { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array }[type](bytes.buffer);
}

class Spans {
  constructor(packed) {
    Object.assign(this, packed);
    for (const column of ["name", "length", "partner"]) this[column] = unpacked(packed[column]);
    const columns = Object.entries(packed.lanes).map(([key, column]) => [key, unpacked(column)]);
    this.lanes = Array.from(columns[0][1], (_, nth) => Object.fromEntries(columns.map(([key, values]) => [key, values[nth]])));
    let first = 0;
    for (const lane of this.lanes) [lane.first, first] = [first, first + lane.spans];
  }

  // Calls visit(span, start, end, share) for the lane's spans between two times, in order. The span
  // takes `share` of the time from `start` to `end`.
  within(lane, from, to, visit) {
    for (let nth = 0, now = 0; nth < lane.spans; nth++) {
      const span = lane.first + nth;
      const start = this.slice_s ? Math.floor(nth / PARTS) * this.slice_s : now;
      now = Math.min(start + (this.slice_s ?? this.length[span]), this.seconds);
      if (start >= to) return;
      if (now > from && this.length[span]) visit(span, start, now, this.slice_s ? this.length[span] / WHOLE_SLICE : 1);
    }
  }

  // Adds to `shares` the share of each part in each of its columns, times `weight`.
  addShares(lane, from, to, weight, shares) {
    const columns = shares.length / PARTS;
    const place = (time) => Math.min(Math.max(((time - from) / (to - from)) * columns, 0), columns);
    this.within(lane, from, to, (span, start, end, share) => {
      const [left, right, { part }] = [place(start), place(end), this.names[this.name[span]]];
      for (let x = Math.floor(left); x < right; x++) {
        shares[x * PARTS + part] += weight * share * (Math.min(right, x + 1) - Math.max(left, x));
      }
    });
  }
}

// Returns the bands of pixel rows to paint, each with its lanes and their weights.
function bandsOf(lanes, [bottom, top], rows, density) {
  const placed = lanes
    .map((lane) => ({ lane, start: ((lane.top - top) / (bottom - top)) * rows, height: (lane.height / (bottom - top)) * rows }))
    .filter(({ start, height }) => start + height > 0 && start < rows);
  if (placed.every(({ height }) => height >= THINNEST_LANE * density)) {
    return placed.map(({ lane, start, height }) => {
      const first = Math.round(start + 0.1 * height);
      return { first: Math.max(first, 0), end: Math.min(first + Math.round(0.8 * height), rows), lanes: [[lane, 1]] };
    });
  }
  const strip = Math.round(STRIP * density);
  const bands = Array.from({ length: Math.ceil(rows / strip) }, (_, nth) => ({ first: nth * strip, end: Math.min((nth + 1) * strip, rows), lanes: [] }));
  for (const { lane, start, height } of placed) {
    for (const { first, end, lanes: own } of bands.slice(Math.max(Math.floor(start / strip), 0), Math.ceil((start + height) / strip))) {
      own.push([lane, (Math.min(start + height, end) - Math.max(start, first)) / (end - first)]);
    }
  }
  return bands;
}

// Paints one band. The time after a job's end is a fourth part, which stays clear.
function paintBand(pixels, width, { first, end }, shares, colours) {
  const owed = [0, 0, 0, 0];
  for (let x = 0; x < width; x++) {
    const own = [...shares.subarray(x * PARTS, (x + 1) * PARTS)];
    const rest = 1 - own[0] - own[1] - own[2];
    own.push(rest > 1e-3 ? rest : 0);
    const counts = [0, 0, 0, 0];
    own.forEach((share, part) => (owed[part] += share * (end - first)));
    for (let y = first; y < end; y++) {
      let most = -1;
      for (let part = 0; part <= PARTS; part++) if (own[part] > 0 && (most < 0 || owed[part] > owed[most])) most = part;
      owed[most]--;
      counts[most]++;
    }
    for (let part = 0, y = end; part < PARTS; part++) {
      for (let left = counts[part]; left > 0; left--) pixels[--y * width + x] = colours[part];
    }
  }
}

function painted(spans, { xaxis, yaxis }) {
  const density = Math.min(devicePixelRatio, 2);
  const [width, height] = [xaxis, yaxis].map((axis) => Math.max(Math.round(axis._length * density), 1));
  const image = new ImageData(width, height);
  const opaque = (hex) => new Uint32Array(Uint8Array.from([...hex.match(/\w\w/g), "ff"], (pair) => parseInt(pair, 16)).buffer)[0];
  const [from, to] = xaxis.range.map((end) => end * spans.unit_s);
  for (const band of bandsOf(spans.lanes, yaxis.range, height, density)) {
    const shares = new Float64Array(width * PARTS);
    for (const [lane, weight] of band.lanes) spans.addShares(lane, from, to, weight, shares);
    paintBand(new Uint32Array(image.data.buffer), width, band, shares, spans.parts.map(([, hex]) => opaque(hex)));
  }
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  const [[left, right], [bottom, top]] = [xaxis.range, yaxis.range];
  const place = { xref: "x", yref: "y", x: left, y: top, sizex: right - left, sizey: bottom - top };
  return { source: canvas.toDataURL(), ...place, sizing: "stretch", layer: "below" };
}

function duration(seconds, digits = 4) {
  const [length, unit] = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"]].find(([length]) => seconds >= length) ?? [1e-9, "ns"];
  return `${Number((seconds / length).toPrecision(digits))} ${unit}`;
}

// Returns the lines of text that say what a lane does between two times.
function described(spans, lane, from, to) {
  const parts = spans.parts.map(([title]) => ({ title, seconds: 0, byName: new Map() }));
  const met = [];
  spans.within(lane, from, to, (span, start, end, share) => {
    const seconds = share * (Math.min(end, to) - Math.max(start, from));
    const part = parts[spans.names[spans.name[span]].part];
    const key = `${spans.name[span]} ${spans.partner[span]}`;
    part.byName.set(key, { span, seconds: seconds + (part.byName.get(key)?.seconds ?? 0) });
    part.seconds += seconds;
    met.push({ start, end });
  });
  const isSingle = met.length === 1 && !spans.slice_s;
  const lines = parts.filter((part) => part.seconds).sort((a, b) => b.seconds - a.seconds).map(({ title, seconds, byName }) => {
    const { span } = [...byName.values()].sort((a, b) => b.seconds - a.seconds)[0];
    const { where, kind, partner } = spans.names[spans.name[span]];
    const amount = isSingle ? duration(spans.length[span]) : `${((100 * seconds) / (to - from)).toFixed(1)} %`;
    const cause = [partner && `for ${partner}`, spans.partner[span] && `on rank ${spans.partner[span] - 1}`, kind && `(${kind})`];
    const place = [byName.size > 1 || spans.slice_s ? "most of all" : "", where, ...cause].filter(Boolean).join(" ");
    return element("p", {}, element("strong", {}, `${title}, ${amount}`), ` ${place}`);
  });
  const ranks = lane.height > 1 ? `Ranks ${lane.rank} to ${lane.rank + lane.height - 1}` : `Rank ${lane.rank}`;
  const who = lane.height < 1 ? `${ranks}, thread ${lane.thread}` : ranks;
  const [start, end] = isSingle || (met.length && spans.slice_s > to - from) ? [met[0].start, met.at(-1).end] : [from, to];
  const digits = Math.min(Math.max(Math.ceil(Math.log10(start / (end - start))) + 2, 4), 12);
  const when = `${isSingle ? "" : duration(end - start)} from ${duration(start, digits)}`.trim();
  return [element("p", { className: "note" }, `${who}, ${when}`), ...(lines.length ? lines : [element("p", {}, "The job has ended.")])];
}

function showTimeline(plot, packed) {
  const spans = new Spans(packed);
  let paintedFor;
  const paint = () => {
    const { xaxis, yaxis } = plot._fullLayout;
    const wanted = [xaxis.range, yaxis.range, xaxis._length, yaxis._length].join();
    if (wanted === paintedFor) return;
    paintedFor = wanted;
    Plotly.relayout(plot, { images: [painted(spans, plot._fullLayout)] });
  };
  paint();
  plot.on("plotly_afterplot", paint);
  plot.on("plotly_relayout", paint);
  plot.on("plotly_legendclick", ({ data, curveNumber }) => data[curveNumber].meta !== "key");
  plot.on("plotly_legenddoubleclick", () => false);

  const tip = plot.parentNode.querySelector(".tip") ?? plot.parentNode.appendChild(element("div", { className: "tip" }));
  tip.hidden = true;
  plot.onmouseleave = () => (tip.hidden = true);
  plot.onmousemove = ({ clientX, clientY, buttons }) => {
    const [{ xaxis, yaxis }, box] = [plot._fullLayout, plot.getBoundingClientRect()];
    const [x, y] = [clientX - box.left - xaxis._offset, clientY - box.top - yaxis._offset];
    const [from, to] = [x - 0.5, x + 0.5].map((at) => Math.min(Math.max(xaxis.p2l(at) * spans.unit_s, 0), spans.seconds));
    const lane = spans.lanes.find(({ top, height }) => top <= yaxis.p2l(y) && yaxis.p2l(y) < top + height);
    tip.hidden = !(lane && !buttons && from < to && x >= 0 && x <= xaxis._length && y >= 0 && y <= yaxis._length);
    if (tip.hidden) return;
    tip.replaceChildren(...described(spans, lane, from, to));
    const outer = plot.parentNode.getBoundingClientRect();
    tip.style.left = `${Math.max(Math.min(clientX - outer.left + 14, outer.width - tip.offsetWidth), 0)}px`;
    const fitsBelow = clientY + 16 + tip.offsetHeight <= innerHeight;
    tip.style.top = `${clientY - outer.top + (fitsBelow ? 16 : -16 - tip.offsetHeight)}px`;
  };
}
