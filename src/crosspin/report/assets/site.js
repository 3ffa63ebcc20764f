"use strict";
// Adds to pages that work without it. Text from results is only ever set as text.

function enableCopying() {
  for (const button of document.querySelectorAll(".command button")) {
    button.hidden = !navigator.clipboard;
    button.onclick = async () => {
      await navigator.clipboard.writeText(button.previousElementSibling.textContent);
      button.textContent = "Copied";
    };
  }
}

function enableViews(form, cells, data) {
  const { probe, workaround, matrix } = form.elements;
  const outcomes = cells.map((cell) => cell.title);
  const show = () => {
    const key = `${probe.value}+${workaround.value}`;
    const counts = new Map(Object.keys(data.marks).map((letter) => [letter, 0]));
    cells.forEach((cell, number) => {
      const letter = data.views[key][number];
      const [name, symbol, label] = data.marks[letter];
      cell.className = `cell m-${name}`;
      cell.textContent = symbol;
      cell.title = key === "+*" ? outcomes[number] : `${cell.id}: ${label}`;
      cell.ariaLabel = cell.title;
      counts.set(letter, counts.get(letter) + 1);
    });
    const used = [...counts].filter(([, count]) => count);
    document.querySelector(".legend").replaceChildren(...used.map(([letter, count]) => legendItem(data.marks[letter], count)));
  };
  const query = new URLSearchParams(location.search);
  for (const select of [probe, workaround]) {
    if ([...select.options].some((option) => option.value === query.get(select.name))) select.value = query.get(select.name);
    select.onchange = () => {
      history.replaceState(null, "", `?${new URLSearchParams({ probe: probe.value, workaround: workaround.value })}`);
      show();
    };
  }
  matrix.onchange = () => location.assign(matrix.value);
  show();
}

function legendItem([name, symbol, label], count) {
  const chip = Object.assign(document.createElement("span"), { className: `chip m-${name}`, textContent: symbol });
  const item = document.createElement("li");
  item.append(chip, `${label} (${count})`);
  return item;
}

function enableFinding(form, cells, data) {
  const output = form.querySelector("output");
  const minor = (version) => version.split(".").slice(0, version.startsWith("0.0.") ? 3 : 2).join(".");
  form.onsubmit = (event) => {
    event.preventDefault();
    const typed = [...form.querySelectorAll(".version")].map((input) => input.value.match(/\d+(\.\w+)+/)?.[0] ?? "");
    const find = (shorten) => data.versions.findIndex((each) => each.split(" ").map(shorten).join() === typed.map(shorten).join());
    const exact = find((version) => version);
    const number = exact >= 0 ? exact : find(minor);
    if (number < 0) {
      output.textContent = "No cell has these versions.";
      return;
    }
    const otherPatch = typed.some((version, axis) => version !== minor(version) && version !== data.versions[number].split(" ")[axis]);
    const caveat = otherPatch ? ` Measured with ${data.versions[number].replaceAll(" ", " and ")}, not your patch release.` : "";
    output.textContent = `${cells[number].title}.${caveat} Press Enter to open it.`;
    cells[number].focus();
  };
}

// The grid is one stop for Tab, and the arrow keys move inside it.
function enableArrowKeys(grid) {
  const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const links = [...grid.querySelectorAll("a")];
  links.forEach((link, number) => (link.tabIndex = number ? -1 : 0));
  grid.addEventListener("focusin", (event) => links.forEach((link) => (link.tabIndex = link === event.target ? 0 : -1)));
  grid.onkeydown = (event) => {
    const move = moves[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    let place = event.target.closest("td");
    do place = grid.rows[place.parentElement.rowIndex + move[0]]?.cells[place.cellIndex + move[1]];
    while (place && !place.querySelector("a"));
    place?.querySelector("a").focus();
  };
}

enableCopying();
const form = document.getElementById("controls");
if (form) {
  const cells = [...document.querySelectorAll("a.cell")];
  const data = JSON.parse(document.getElementById("table-data").textContent);
  form.hidden = false;
  enableViews(form, cells, data);
  enableFinding(form, cells, data);
  enableArrowKeys(document.querySelector(".heatmap"));
} else if (document.querySelector(".cell-page")) {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto"; // the manual's switch
}
