// Draws the figures with plotly.js, in the page's theme and with the reader's zoom and choices.
const CLEAR = "rgba(0, 0, 0, 0)";
const AXES = ["xaxis", "yaxis"];
const hasNoMouse = matchMedia("(hover: none)").matches;

function themed(layout) {
  const lines = { gridcolor: colour("--rule"), zerolinecolor: colour("--faint"), linecolor: colour("--faint") };
  const { xaxis, yaxis, ternary } = layout;
  for (const axis of [xaxis, yaxis, ternary?.aaxis, ternary?.baxis, ternary?.caxis]) {
    if (axis) Object.assign(axis, lines, { title: { ...axis.title, font: { size: 13 } } });
  }
  if (ternary) ternary.bgcolor = CLEAR;
  const font = { family: "system-ui, sans-serif", size: 13, color: colour("--ink") };
  const modebar = { bgcolor: CLEAR, color: colour("--faint"), activecolor: colour("--ink") };
  // The background is opaque, so that a saved image is readable on any other.
  return { ...layout, font, modebar, colorway: [font.color], paper_bgcolor: colour("--page"), plot_bgcolor: CLEAR };
}

// A zoom holds for the axes that have the same title, and so the same unit. A timeline's zoom holds
// for the same part of the run.
function zoomOf(figure, { layout, spans }, name) {
  if (spans && name === "xaxis") return { key: "part of the run", scale: spans.seconds / spans.unit_s };
  return { key: `${name} ${layout[name].title?.text || figure.closest("[data-view]")?.dataset.view}`, scale: 1 };
}

// Applies the zoom that the reader chose. Returns a function that notes a new zoom, and one that undoes it.
function keptZoom(figure, spec) {
  const choices = choicesOf(figure);
  const axes = AXES.filter((name) => spec.layout[name]).map((name) => {
    const { range, autorange = !range } = spec.layout[name];
    return { name, ...zoomOf(figure, spec, name), whole: range && [...range], autorange };
  });
  for (const { name, key, scale } of axes.filter(({ key }) => choices.has(key))) {
    Object.assign(spec.layout[name], { range: choices.get(key).map((end) => end * scale), autorange: false });
  }
  const corners = ["aaxis", "baxis", "caxis"].filter(() => spec.layout.ternary).map((name) => [name, `ternary.${name}.min`]);
  for (const [name, key] of corners) spec.layout.ternary[name].min = choices.get(key);
  const note = (plot, changes) => {
    for (const { name, key, scale } of axes.filter(({ name }) => `${name}.range[0]` in changes || `${name}.range[1]` in changes)) {
      choices.set(key, plot.layout[name].range.map((end) => end / scale));
    }
    for (const [, key] of corners) if (key in changes) choices.set(key, changes[key]);
  };
  const undo = (plot) => {
    for (const { key } of axes) choices.delete(key);
    delete plot.dataset.takesTouch;
    const changes = axes.map(({ name, whole, autorange }) => (autorange ? [`${name}.autorange`, autorange] : [`${name}.range`, [...whole]]));
    Plotly.relayout(plot, Object.fromEntries([...changes, ...corners.map(([, key]) => [key, 0])]));
  };
  return { note, undo };
}

// Sets the figure's menus as chosen, shows the tables that go with them, and returns the figure's spec.
function chosenSpec(figure) {
  const menus = each("select", figure);
  menus.forEach((menu, nth) => {
    const wanted = choicesOf(figure).get(nth);
    if ([...menu.options].some((option) => option.value === wanted)) menu.value = wanted;
  });
  const choice = menus.map((menu) => menu.value).join("|");
  const tables = figure.nextElementSibling?.querySelectorAll(":scope > div[data-choice]") ?? [];
  for (const table of tables) table.hidden = table.dataset.choice !== choice;
  if (tables.length) fitTables();
  return JSON.parse(each("script", figure).find((script) => script.dataset.choice === choice).textContent);
}

function draw(figure) {
  if (!window.Plotly) return;
  const [plot, spec, choices] = [figure.querySelector(".plot"), chosenSpec(figure), choicesOf(figure)];
  const zoom = keptZoom(figure, spec);
  const seriesKey = (series) => `series ${series.legendgroup ?? series.name}`;
  for (const series of spec.data) series.visible = choices.get(seriesKey(series)) ?? series.visible;
  const reset = { name: "Reset", title: "Reset axes", icon: Plotly.Icons.home, click: zoom.undo };
  figure.dataset.drawn = root.dataset.theme;
  plot.style.height = `${spec.layout.height}px`;
  Plotly.newPlot(plot, spec.data, themed(spec.layout), {
    responsive: true,
    displaylogo: false,
    displayModeBar: hasNoMouse || "hover",
    doubleClick: false,
    showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", reset, "toImage"]],
  });
  plot.on("plotly_doubleclick", () => zoom.undo(plot));
  plot.on("plotly_relayout", (changes) => {
    zoom.note(plot, changes);
    if (changes.dragmode) plot.dataset.takesTouch = "yes";
  });
  plot.on("plotly_restyle", ([, changed]) => {
    for (const nth of changed) choices.set(seriesKey(plot.data[nth]), plot.data[nth].visible);
  });
  if (spec.spans) showTimeline(plot, spec.spans);
}

// Draws the visible figures one at a time, so that the page stays responsive.
function drawWhatIsShown() {
  const next = shown("figure").find((figure) => figure.dataset.drawn !== root.dataset.theme);
  if (!next || !window.Plotly) return;
  draw(next);
  setTimeout(drawWhatIsShown);
}

for (const figure of each("figure")) {
  each("select", figure).forEach((menu, nth) => {
    menu.onchange = () => {
      choicesOf(figure).set(nth, menu.value);
      draw(figure);
    };
  });
  // plotly.js takes a swipe for a zoom, so it gets no touches until the reader asks to zoom or pan.
  const plot = figure.querySelector(".plot");
  const keepSwipe = (event) => plot.dataset.takesTouch || event.stopPropagation();
  plot.addEventListener("touchstart", keepSwipe, { capture: true, passive: true });
}
