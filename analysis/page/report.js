// What the page's other scripts share, and the theme on screen and on paper.
"use strict";
const root = document.documentElement;
const each = (selector, inside = document) => [...inside.querySelectorAll(selector)];
const shown = (selector, inside) => each(selector, inside).filter((element) => !element.closest("[hidden]"));
const colour = (name) => getComputedStyle(root).getPropertyValue(name).trim();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What the reader has chosen in a figure or table. Its twins in the other views share the choices.
const choicesByPlace = new Map();
function choicesOf(part) {
  const section = part.closest("section");
  const sections = each("section", section.parentNode).filter((other) => other.className === section.className);
  const place = [
    each("article").indexOf(part.closest("article")),
    section.className,
    sections.indexOf(section),
    part.querySelector("figcaption, th").firstChild?.textContent.trim(),
    part.closest("[data-choice]")?.dataset.choice ?? each(part.tagName, section).indexOf(part),
  ].join("|");
  if (!choicesByPlace.has(place)) choicesByPlace.set(place, new Map());
  return choicesByPlace.get(place);
}

function setTheme(theme) {
  root.dataset.theme = theme;
  setTimeout(() => drawWhatIsShown());
}

for (const button of each(".theme")) {
  button.onclick = () => setTheme(root.dataset.theme === "dark" ? "light" : "dark");
}

// Figures do not scale with the page, so for printing they are redrawn at paper width, in the light theme.
let themeOnScreen;
addEventListener("beforeprint", () => {
  themeOnScreen = root.dataset.theme;
  root.dataset.theme = "light";
  root.classList.add("printing");
  fitTables();
  shown("figure").forEach(draw);
});
addEventListener("afterprint", () => {
  root.classList.remove("printing");
  fitTables();
  for (const figure of each("figure")) delete figure.dataset.drawn;
  setTheme(themeOnScreen);
});

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => {
  if (!root.classList.contains("printing")) setTheme(prefersDark.matches ? "dark" : "light");
};
prefersDark.onchange();
