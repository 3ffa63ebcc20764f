"use strict";
// Adds to pages that work without it. Text from results is only ever set as text.

function enableCopying(within) {
  for (const button of within.querySelectorAll(".command button")) {
    button.hidden = !navigator.clipboard;
    button.onclick = async () => {
      await navigator.clipboard.writeText(button.previousElementSibling.textContent);
      button.textContent = "Copied";
    };
  }
}

function enableViews(form, cells, data) {
  const { probe, workaround, release } = form.elements;
  const selects = [probe, workaround, release].filter(Boolean);
  const show = () => {
    probe.disabled = workaround.disabled = Boolean(release?.value); // only the verdict is inferred for a release
    const view = data.views[release?.value ? `=${release.value}` : `${probe.value}+${workaround.value}`];
    sessionStorage.setItem(location.pathname, location.search); // for a cell's link back
    cells.forEach((cell, number) => {
      const [classes, symbol, label] = data.marks[view[number]];
      Object.assign(cell, { className: `cell ${classes}`, textContent: symbol, title: `${cell.id}: ${label}` });
      cell.ariaLabel = cell.title;
    });
    const counted = data.signs.map((sign) => [sign, document.querySelectorAll(`.heatmap .${sign[0]}`).length]);
    document.querySelector(".legend").replaceChildren(...counted.filter(([, count]) => count).map(legendItem));
  };
  const query = new URLSearchParams(location.search);
  for (const select of selects) {
    if ([...select.options].some((option) => option.value === query.get(select.name))) select.value = query.get(select.name);
    select.onchange = () => {
      history.replaceState(null, "", `?${new URLSearchParams(selects.map(({ name, value }) => [name, value]))}`);
      show();
    };
  }
  addEventListener("pageshow", show); // after Back, the browser restores the choices later than this script runs
  show();
}

function legendItem([[name, symbol, label], count]) {
  const chip = Object.assign(document.createElement("span"), { className: `chip ${name}`, textContent: symbol, ariaHidden: "true" });
  const item = document.createElement("li");
  item.append(chip, `${label} (${count})`);
  return item;
}

function enableFilter(input) {
  const rows = [...document.querySelectorAll(input.dataset.filters)];
  const show = () => {
    const wanted = input.value.trim().toLowerCase().replaceAll("_", "-");
    for (const row of rows) row.hidden = !row.cells[0].textContent.includes(wanted);
  };
  input.parentElement.hidden = false;
  input.oninput = show;
  addEventListener("pageshow", show);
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

enableCopying(document);
document.querySelectorAll("[data-filters]").forEach(enableFilter);
const back = document.getElementById("back");
if (back) back.search = sessionStorage.getItem(back.pathname) ?? "";
const controls = document.getElementById("controls");
if (controls) {
  controls.hidden = false;
  enableViews(controls, [...document.querySelectorAll("a.cell")], JSON.parse(document.getElementById("table-data").textContent));
}
document.querySelectorAll(".heatmap").forEach(enableArrowKeys);
