// The list of contents, the anchors and the choice of a view. The address has the form
// #timeline&view=hopper. Later recordings on the page have #timeline-2 and view-2=hopper.
const articles = each("article");
const contents = document.querySelector(".contents");
const numbered = (name, nth) => (nth ? `${name}-${nth + 1}` : name);
const viewKey = (article) => numbered("view", articles.indexOf(article));

function address(anchor) {
  const views = each("[data-shows][aria-pressed=true]").filter((button) => button.dataset.shows !== "1");
  const chosen = views.map((button) => `${viewKey(button.closest("article"))}=${encodeURIComponent(button.textContent)}`);
  return `#${[anchor, ...chosen].filter(Boolean).join("&")}`;
}

const anchorInAddress = () => [...new URLSearchParams(location.hash.slice(1))].find(([, value]) => !value)?.[0];

// Only the headings that are shown have anchors, so a section has the same anchor in every view.
function listContents() {
  for (const old of each("h1[id], h2[id]")) old.removeAttribute("id");
  for (const old of each(".anchor")) old.remove();
  const links = shown(articles.length > 1 ? "h1, h2" : "h2").map((heading) => {
    const own = [...heading.childNodes].filter((node) => node.className !== "of");
    const name = heading.dataset.name ?? own.map((node) => node.textContent).join("").trim();
    const words = heading.tagName === "H1" ? "recording" : name.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "section";
    let nth = articles.indexOf(heading.closest("article"));
    while (document.getElementById(numbered(words, nth))) nth++;
    heading.id = numbered(words, nth);
    heading.append(element("a", { className: "anchor", href: address(heading.id), ariaLabel: `Link to ${name}` }));
    return element("a", { href: address(heading.id), className: heading.tagName.toLowerCase() }, name);
  });
  contents.querySelector("nav").replaceChildren(...links);
}

function showView(button) {
  const article = button.closest("article");
  for (const other of each("[data-shows]", article)) other.setAttribute("aria-pressed", other === button);
  for (const view of each("[data-view]", article)) {
    view.hidden = view.dataset.view !== button.dataset.shows;
    // The browser may be resized while a figure is hidden, so the figure is drawn again later.
    if (view.hidden) for (const figure of each("figure", view)) delete figure.dataset.drawn;
  }
}

function showChoices() {
  listContents();
  shown("table").forEach(sortAsChosen);
  fitTables();
  setTimeout(drawWhatIsShown);
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const article of articles) {
    const buttons = each("[data-shows]", article);
    if (buttons.length) showView(buttons.find((button) => button.textContent === wanted.get(viewKey(article))) ?? buttons[0]);
  }
  showChoices();
  document.getElementById(anchorInAddress())?.scrollIntoView();
}

for (const button of each("[data-shows]")) {
  button.onclick = () => {
    // The section that is being read stays where it is, although those above it change their height.
    const isStuck = button.parentNode.getBoundingClientRect().top < 1;
    const read = isStuck && shown("h2").findLast((heading) => heading.getBoundingClientRect().top < innerHeight / 2);
    const [id, top] = read ? [read.id, read.getBoundingClientRect().top] : [];
    showView(button);
    showChoices();
    history.replaceState(null, "", address(anchorInAddress()));
    const same = id && document.getElementById(id);
    if (same) scrollBy(0, same.getBoundingClientRect().top - top);
  };
}

const hasMargin = matchMedia("(min-width: 1240px)");
hasMargin.onchange = () => (contents.open = hasMargin.matches);
hasMargin.onchange();
contents.querySelector("nav").onclick = hasMargin.onchange;
addEventListener("click", ({ target }) => target.href === location.href && followAddress());
addEventListener("hashchange", followAddress);
followAddress();
