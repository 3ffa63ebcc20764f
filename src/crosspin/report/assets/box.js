"use strict";
// The front page's box. Pasted text and results are only ever set as text.

const MAX_CHARACTERS = 4_000_000;
const FIX = "crosspin fix -- python YOUR_SCRIPT.py";
const SYMBOLS = { pass: "✓", unknown: "?", untestable: "/", conflict: "≠", "non-finite": "∞", inaccurate: "≈", crash: "!" };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const paragraph = (...children) => element("p", {}, children);
const link = (path, text) => element("a", { href: path }, text);
const card = (heading, ...children) => element("section", { className: "card" }, element("h2", {}, heading), children);
const chip = (status) => element("span", { className: `chip m-${status}`, ariaHidden: "true" }, SYMBOLS[status] ?? "✕");
const basis = (name) => name !== "none" && element("span", { className: `basis ${name}` }, name);

function command(text) {
  const button = element("button", { type: "button" }, "Copy");
  return element("div", { className: "command" }, element("pre", {}, element("code", {}, text)), button);
}

const hasFix = ({ install, workarounds }) => install || workarounds?.length > 0;

function fixParts({ install, workarounds }, data) {
  const patch = (name) => {
    const [use, code] = data.workarounds[name] ?? [];
    return code ? [paragraph(use), command(code)] : paragraph(`It needs the project's workaround ${name}.`);
  };
  return [install && command(install), workarounds.map(patch)];
}

function errorCard(error, data) {
  return card(
    link(error.path, error.message),
    error.cause.filter((line) => line !== error.message).map((line) => paragraph(line)),
    element("h3", {}, "Fix"),
    hasFix(error) ? fixParts(error, data) : [paragraph("No measured version avoids it. This searches further:"), command(FIX)],
    error.alternatives.map((install) => [paragraph("Or:"), command(install)]),
    error.affected.length > 0 && element("h3", {}, "Versions"),
    element("ul", {}, error.affected.slice(0, 4).map((line) => element("li", {}, line))),
    paragraph(element("small", {}, "These versions are from the recorded runs. Paste your pip freeze for the smallest change to your own.")),
  );
}

function checkItem(check) {
  const words = { pass: "works", unknown: "not known" }[check.status] ?? check.status;
  const title = check.path ? link(check.path, check.title) : check.title;
  return element("li", {}, chip(check.status), element("div", {}, element("strong", {}, `${check.job}: ${words} `), basis(check.basis), paragraph(title), check.reason && paragraph(element("small", {}, check.reason))));
}

function wayOut(checks, versions, data) {
  const job = checks.find((check) => fails(check) && hasFix(check));
  if (job) return [paragraph(job.install ? `The nearest measured versions that work for ${job.job}:` : "Keep these versions."), fixParts(job, data)];
  const pins = checks.some((check) => fails(check) && !check.axes) && mend(versions, data);
  if (!pins?.size) return [paragraph("This searches for a fix on your own script:"), command(FIX)];
  const changes = [...pins].filter(([name, version]) => version !== versions.get(name));
  const words = changes.map(([name, version]) => `${name} from ${versions.get(name)} to ${version}`).join(", and ");
  return [
    paragraph(words ? `Change ${words}. ` : "Install these again, which puts back what they need. ", basis("inferred")),
    command(`pip install ${[...pins].map((pin) => pin.join("==")).join(" ")}`),
  ];
}

function checkCard({ verdict, checks, unmeasured }, versions, data) {
  const heading = { fails: "These versions fail", works: "These versions are likely to work", unknown: "The tables do not settle this" };
  const order = (check) => (fails(check) ? 0 : 1) + (check.status === "pass" ? 1 : 0) + (check.basis === "measured" ? 0 : 0.5);
  const made = card(
    heading[verdict],
    verdict === "fails" && wayOut(checks, versions, data),
    element("ul", { className: "rules" }, checks.toSorted((one, other) => order(one) - order(other)).map(checkItem)),
    unmeasured.length > 0 && paragraph(`Not measured: ${unmeasured.join(", ")}.`),
    paragraph("The command also weighs your Python, your platform, ranges and runs on nearby versions. With --run it tries your very versions:"),
    command("pip freeze | crosspin check -"),
  );
  made.dataset.verdict = verdict;
  return made;
}

function unmetCard(requirement) {
  return card(`${requirement} is required`, paragraph("The library's own check says so. This is reported, not measured."), command(`pip install "${requirement}"`));
}

function noMatchCard(modules) {
  const meeting = modules.length > 1 && paragraph(`It failed where ${modules.slice(0, 2).join(" and ")} meet, so their versions may not fit.`);
  return card("Nothing recorded matches this", meeting, paragraph("Paste the output of pip freeze, or look through ", link("errors.html", "the recorded errors"), ". Or install crosspin, and let it try other versions on your own script:"), command(FIX));
}

function answerTo(text, data) {
  if (text.length > MAX_CHARACTERS) return [card("This text is too long", paragraph("Paste only the part that matters."))];
  const { matches, modules } = explainError(text, data);
  const versions = readVersions(text, data);
  const checked = checkVersions(versions, data);
  const unmet = unmetRequirement(text);
  const errors = unmet ? [unmetCard(unmet)] : matches.slice(0, 3).map((each) => errorCard(each, data));
  const cards = [...(checked.checks.length ? [checkCard(checked, versions, data)] : []), ...errors];
  if (cards.length) return cards;
  const named = data.packages.find((name) => versions.has(name));
  const pages = modules.length ? [] : searchPages(named ?? text, data);
  const items = pages.map(([title, path, kind]) => element("li", {}, link(path, title), " ", element("small", {}, kind)));
  return [items.length ? card("Pages", element("ul", { className: "links" }, items)) : noMatchCard(modules)];
}

let loading;
function loadData() {
  loading ??= new Promise((onload, onerror) => document.head.append(element("script", { src: "_static/answers.js", onload, onerror })));
  return loading.then(() => window.crosspinData);
}

async function showAnswer() {
  const [question, answer] = ["question", "answer"].map((id) => document.getElementById(id));
  if (!question.value.trim()) return answer.replaceChildren();
  try {
    const data = await loadData();
    answer.replaceChildren(...answerTo(question.value.replace(/\x1b\[[\d;]*m/g, "").trim(), data));
    enableCopying(answer);
  } catch (error) {
    loading = undefined;
    answer.replaceChildren(paragraph("The answers could not be loaded. Type again to retry."));
    throw error;
  }
}

{
  const question = document.getElementById("question");
  let timer;
  question.value = history.state?.question ?? question.value; // Back restores it, and it is in no URL
  question.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState({ question: question.value }, "");
      showAnswer();
    }, 120);
  };
  showAnswer();
}
