"use strict";
// Answers what is typed and is no environment: words, a model's id, or ranges of versions.

const SMALL_WORDS = new Set("a an and can convert crosspin do does export for how i in is my of on the to use version versions what which with work works".split(" "));

function searchLinks(text, data) {
  const split = (words) => words.toLowerCase().replaceAll("_", "-").split(/[^\w.-]+/).filter(Boolean);
  const typed = split(text).slice(0, 30);
  const isKnown = (word) => data.links.some(([title]) => title.includes(word));
  const large = typed.filter((word) => !SMALL_WORDS.has(word)).map((word) => (isKnown(word) ? word : architectureIn(word, data) ?? word));
  const words = large.length ? large : typed;
  const scored = data.links.map((link) => {
    const [title, , kind, more] = link;
    const own = split(`${title} ${more}`);
    const points = words.map((word) => (own.includes(word) ? 3 : own.some((each) => each.includes(word)) ? 2 : 0));
    return { link, isWhole: points.every(Boolean), rank: title.length / 1000 + (["cell", "error"].includes(kind) ? 1.5 : 0) - points.reduce((sum, each) => sum + each, 0) };
  });
  return scored.filter((each) => words.length && each.isWhole).sort((one, other) => one.rank - other.rank).slice(0, 20).map((each) => each.link);
}

// Only a model's config says what it is. Its name mostly has the architecture in it.
function architectureIn(name, data) {
  const squeezed = (words) => words.toLowerCase().replace(/[-_.]/g, "");
  const names = data.links.filter(([, , kind]) => kind === "architecture").map(([title]) => title.split(" ")[1]);
  return names.filter((each) => squeezed(name).includes(squeezed(each))).sort((one, other) => other.length - one.length)[0];
}

function modelIn(text, data) {
  const id = text.match(/(?:^|\s|huggingface\.co\/)([\w.-]{1,96}\/[\w.-]{1,96})(?=\s|$)/)?.[1];
  const format = ["coreml", "openvino"].find((each) => text.toLowerCase().replaceAll(" ", "").includes(each)) ?? "onnx";
  return id && { id, format, architecture: architectureIn(id.split("/")[1], data) };
}

// For two packages of a pair, of which one has a range or no version: the releases that go together.
function* openPairs({ versions, ranges, bare }, data) {
  const isOpen = (name) => !versions.has(name) && (ranges.has(name) || bare.has(name));
  const releasesOf = (name) => (versions.has(name) ? [versions.get(name)] : data.releases[name].filter((each) => /^[\d.]+$/.test(each) && allows(ranges.get(name) ?? "", each)));
  for (const pair of data.pairs.filter(({ job, packages }) => job === "import" && packages.some(isOpen) && packages.every((name) => versions.has(name) || isOpen(name)))) {
    const [rows, columns] = pair.packages.map(releasesOf);
    const isInside = ([, , , python, library, dependency]) => python && rows.includes(library) && columns.includes(dependency);
    const works = (both) => pairRun(pair, ...both, data)?.status === "pass";
    const newest = rows.flatMap((row) => columns.map((column) => [row, column])).findLast(works);
    const side = isOpen(pair.packages[1]) ? 1 : 0;
    const line = newest ? [rows, columns][side].map((release) => works(newest.with(side, release)) && release) : [];
    const stretches = line.map((each) => each || "|").join(" ").split("|").map((each) => each.trim().split(" ")).filter(([first]) => first);
    const runs = pair.runs.filter(isInside);
    const spans = stretches.map((each) => [...new Set([each[0], each.at(-1)])].join(" to "));
    yield { pair, newest, side, spans, runs: runs.length, failures: runs.filter(([, status]) => status !== "pass").length };
  }
}
