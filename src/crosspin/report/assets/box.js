"use strict";
// The front page's box. Pasted text and results are only ever set as text.

const MAX_CHARACTERS = 4_000_000;
const FIX = "crosspin fix -- python YOUR_SCRIPT.py";
const CHECK = "pip freeze | crosspin check -";
const EXPLAIN = "crosspin explain error.log";
const SYMBOLS = { pass: "✓", error: "■", unknown: "?", untestable: "/", conflict: "≠", "non-finite": "∞", inaccurate: "≈", crash: "!" };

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

function fixParts(fix, data, start = "Change") {
  const patch = (name) => {
    const [use, code] = entry(data.workarounds, name) ?? [];
    return code ? [paragraph(use), command(code)] : paragraph(`It needs the project's workaround ${name}.`);
  };
  if (fix === null) return [paragraph("The box cannot give the fix for this. The command does:"), command(CHECK)];
  if (!fix) return [paragraph("No measured versions avoid it. This searches further, on your own script:"), command(FIX)];
  const install = ["pip install", ...Object.entries(fix.pins).map((pin) => pin.join("==")), ...(fix.following ?? [])].join(" ");
  const change = fix.changes.length ? [paragraph(`${start} ${fix.changes.join(", ")}:`), command(install)] : paragraph("Keep your versions.");
  return [change, fix.workarounds.map(patch)];
}

function errorCard(error, data) {
  const alternatives = error.fixes.slice(1).map((fix) => fixParts(fix, data, "Or change"));
  const architecture = error.named && paragraph("The fix depends on the model. See ", link(`architectures/${error.named}.html`, `the runs of ${error.named}`), ", or save the error and ask the command:");
  return card(
    error.path ? link(error.path, error.message) : error.message,
    error.fixes.length > 0 && paragraph(element("small", {}, "The versions below are from the recorded runs. Add your pip freeze for a fix that fits your own.")),
    error.fix === null ? [architecture || paragraph("The box cannot fit the fix to these versions. Save the text, and ask the command:"), command(EXPLAIN)] : fixParts(error.fix, data),
    alternatives,
    error.cause.filter((line) => line !== error.message).map((line) => paragraph(line)),
  );
}

function partItem(part) {
  const words = { pass: "works", unknown: "not known", error: "fails" }[part.status] ?? part.status;
  const title = part.path ? link(part.path, part.title) : part.title;
  return element("li", {}, chip(part.status), element("div", {}, element("strong", {}, `${part.job}: ${words} `), basis(part.basis), paragraph(title), part.reason && paragraph(element("small", {}, part.reason))));
}

function checkCard(checked, data) {
  const { parts } = checked;
  const jobs = [...new Set(parts.map((part) => part.job))].sort((one, other) => (other === "import") - (one === "import")).map((job) => {
    const own = parts.filter((part) => part.job === job);
    return { job, isAssumed: own[0].isAssumed, ...joined(own, data) };
  });
  const subject = (job) => (job.job === "import" && job.failsInUse ? data.use : job.job);
  const sentence = (job) => data.sentences[`${subject(job)} ${job.status} ${job.basis === "measured" ? "measured" : "inferred"}${job.isAssumed ? " assumed" : ""}`];
  const order = (part) => (fails(part) ? 0 : 1) + (part.status === "pass" ? 1 : 0) + (part.basis === "measured" ? 0 : 0.5);
  const made = card(
    (jobs[0].job === "import" && fails(jobs[0]) ? jobs.slice(0, 1) : jobs).map(sentence).join(" "),
    fails(checked) && fixParts(checked.fix, data),
    element("ul", { className: "rules" }, parts.filter((part) => part.basis !== "none" || !fails(checked)).toSorted((one, other) => order(one) - order(other)).map(partItem)),
    paragraph(element("small", {}, `This covers only the jobs above, on ${data.platform}. To try your very versions on your own machine: `, element("code", {}, `${CHECK} --run`))),
  );
  made.dataset.verdict = checked.status;
  return made;
}

function openPairCard({ pair, newest, side, spans, runs, failures }) {
  const [free, held] = [pair.packages[side], pair.packages[1 - side]];
  return card(
    link(pair.path, pair.packages.join(" with ")),
    newest ? [paragraph(`${held} ${newest[1 - side]} works with ${free} ${spans.join(", ")}. `, basis("inferred")), command(`pip install ${pair.packages.map((name, each) => `${name}==${newest[each]}`).join(" ")}`)] : paragraph("No such releases are known to work together."),
    failures > 0 && paragraph(`${failures} of the ${runs} runs within what you gave install, and then fail.`),
  );
}

function pagesCard(links) {
  const items = links.map(([title, path, kind]) => element("li", {}, link(path, title), " ", element("small", {}, kind)));
  return items.length > 0 && card("Pages", element("ul", { className: "links" }, items));
}

function modelCard({ id, format, architecture }) {
  const guess = architecture ? paragraph("By its name, this is a ", link(`architectures/${architecture}.html`, architecture), ".") : paragraph("Its name does not say which ", link("exports.html", "architecture"), " it is.");
  return card(id, guess, paragraph("This reads its config, and says which exporters work on your versions:"), command(`crosspin check --model ${id}`), paragraph("This writes a script that converts it. The format can be coreml, onnx or openvino:"), command(`crosspin recipe ${id} --to ${format}`));
}

function noMatchCard({ files }) {
  const modules = [...new Set(files.toReversed().map((file) => file.split(/[/.]/)[0]))];
  const meeting = modules.length > 1 && paragraph(`It failed where ${modules.slice(0, 2).join(" and ")} meet, so their versions may not fit.`);
  return card("Nothing recorded matches this", meeting, paragraph("Paste the output of pip freeze, or look through ", link("errors.html", "the recorded errors"), ". This tries other versions on your own script, and says so if versions are not the cause:"), command(FIX));
}

function answerTo(pasted, data) {
  if (pasted.length > MAX_CHARACTERS) return [card("This text is too long", paragraph("Paste only the part that matters."))];
  const text = tidy(pasted).trim();
  const [environment, frames] = [readText(text, data), readFrames(text, data)];
  const error = explain(text, environment, frames, data);
  if (error) return [errorCard(error, data)];
  const isTyped = text.length < 200 && !frames.raising.length;
  const open = frames.raising.length ? [] : [...openPairs(isTyped ? environment : { ...environment, bare: new Set() }, data)].map(openPairCard);
  const checked = check(environment, data);
  const model = isTyped && modelIn(text, data);
  const hasVersions = environment.versions.size + environment.ranges.size > 0 || !isTyped;
  const cards = [
    frames.raising.length > 0 && !fails({ status: "pass", ...checked }) && noMatchCard(frames),
    checked.parts.length > 0 && !open.length && checkCard(checked, data),
    ...open,
    checked.doubt && hasVersions && !frames.raising.length && card("For the verdict, ask the command", paragraph(checked.doubt), command("crosspin check FILE")),
    model && modelCard(model),
  ].filter(Boolean);
  const pages = isTyped && !checked.parts.length && !model && !open.length && pagesCard(searchLinks([...environment.versions.keys()].join(" ") || text, data));
  return cards.length || pages ? [...cards, pages].filter(Boolean) : [noMatchCard(frames)];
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
    if (!window.crosspinData) answer.replaceChildren(paragraph("Loading the answers…"));
    const data = await loadData();
    answer.replaceChildren(...answerTo(question.value, data));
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
