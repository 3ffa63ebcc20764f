"use strict";
// Reads a pasted text. It knows fewer formats than the command, and notices when it meets another.

const numbers = (version) => version.match(/^\d+(?:\.\d+)*/)[0].split(".").map(Number);
const sameRelease = (one, other) => Boolean(one && other) && !compare(one, other);

function compareLists(one, other) {
  const at = one.findIndex((part, place) => part !== other[place]);
  return at < 0 ? Math.sign(one.length - other.length) : at >= other.length ? 1 : Math.sign(one[at] - other[at]);
}

const orders = new Map();
function compare(one, other) {
  const order = (version) => {
    if (!orders.has(version)) {
      const [, kind = "", number = 0] = version.match(/(dev|a|b|rc|post)(\d*)/) ?? [];
      orders.set(version, [...[...numbers(version), 0, 0, 0, 0].slice(0, 5), ["dev", "a", "b", "rc", "", "post"].indexOf(kind), +number]);
    }
    return orders.get(version);
  };
  return compareLists(order(one), order(other));
}

function minor(version) {
  const parts = [...numbers(version), 0, 0];
  return parts.slice(0, parts[0] || parts[1] ? 2 : 3);
}

function allows(specifier, version) {
  return [...specifier.matchAll(/([<>=!~]=?)\s?(\d+(?:\.\d+)*[a-z\d]*(?:\.(?:dev|post)\d*)?)(\.\*)?/g)].every(([, sign, limit, star]) => {
    const startsAlike = (parts) => !compareLists([...numbers(version), 0, 0].slice(0, parts), numbers(limit).slice(0, parts));
    const order = compare(version, limit);
    const equal = star ? startsAlike(numbers(limit).length) : !order;
    const compatible = order >= 0 && startsAlike(numbers(limit).length - 1);
    return { "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0, "==": equal, "!=": !equal, "~=": compatible }[sign];
  });
}

function tidy(text) {
  const plain = text.replace(/\x1b\[[\d;?]*[ -/]*[@-~]|[\u200b\ufeff]/g, "").replace(/\r\n?/g, "\n").normalize("NFKC");
  return plain.replace(/[\u2018\u2019]/g, "'").replace(/[\u201c\u201d]/g, '"').replace(/[\u2010\u2013]/g, "-").replaceAll("\\_", "_").replace(/^(?:[ \t]*>)+ ?/gm, "");
}

const canonical = (name) => name.toLowerCase().replace(/[-_.]+/g, "-");
const entry = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

const NAME = String.raw`(?<![\w.-])([A-Za-z][\w.-]{0,80})`;
const VERSION = String.raw`v?(\d{1,9}(?:\.\d{1,9}){1,4}(?:(?:a|b|rc|\.dev|\.post)\d{1,12}){0,2})(?:\+[\w.]{1,40})?(?![\w*]|\.[\w*])`;
const EXTRAS = String.raw`(?:\[[\w, .-]{0,200}\])?`;
const PINNED = new RegExp(`${NAME}${EXTRAS} ?== ?${VERSION}`, "g");
const COLUMNS = new RegExp(String.raw`^\|? ?${NAME}(?: ?[|:,] ?| )${VERSION}((?: ?\|.*|(?: \S+){0,2}))$`);
const IN_PROSE = new RegExp(`(?<!sentence )(?<!adapter )${NAME}(?: version)?(?: is|:)? ${VERSION}`, "gi");
const RANGED = new RegExp(String.raw`${NAME}${EXTRAS} ?((?:,? ?(?:(?:[<>]=?|[!~]=) ?\d[\w.*]{0,30}|== ?[\d.]{1,30}\*)){1,6})`, "g");
const OTHER_FORMAT = /^\W{0,20}name ?["']? ?[:=]|^\[\[?[\w.-]+\]\]?$|Platform\W{1,6}(?:macos|darwin|windows)/i;

// Each mention has a rank. A list overrules a pin inside a line, and that overrules a sentence.
function* mentionsIn(line, data) {
  const named = (name) => entry(data.aliases, canonical(name)) ?? canonical(name);
  const columns = line.match(COLUMNS);
  const isNoPackage = (name) => name === "version" || entry(data.nicknames, name);
  if (columns && !columns[3].match(IN_PROSE) && !/ (?:[~/]|\.[./]|\w:\\|<develop>|dev_0)/.test(line) && !isNoPackage(columns[1].toLowerCase())) {
    return yield { name: named(columns[1]), version: columns[2], rank: 2, isLoose: true };
  }
  for (const [whole, name, version] of /\b(?:requires|depends on|has requirement|from) |;/.test(line) ? [] : line.matchAll(PINNED)) {
    yield { name: named(name), version, rank: whole === line ? 2 : 1 };
  }
  for (const [, written, version] of columns?.[3] && !columns[3].match(IN_PROSE) ? [] : line.matchAll(IN_PROSE)) {
    const name = named(entry(data.nicknames, written.toLowerCase()) ?? written);
    if (data.packages.includes(name)) yield { name, version, rank: 0, isLoose: true };
  }
  for (const [, name, range] of line.matchAll(RANGED)) yield { name: named(name), range };
}

// `doubt` says why the command may read other versions from this text.
function readText(text, data) {
  const [best, ranges, bare, twice, listedRanges] = [new Map(), new Map(), new Set(), new Set(), []];
  const matters = (name) => data.packages.includes(name) || data.notable.includes(name);
  let doubt = "";
  for (const raw of text.split("\n")) {
    const line = raw.replace(/(?:^|\s)#.*/, "").trim().replace(/\s+/g, " ").replace(/^(?:[-*+\u2022]|\d{1,3}[.)]) |\*\*|`| --hash[= ]\S+| ?\\$/g, "").trim();
    const mentions = [...mentionsIn(line, data)];
    for (const mention of mentions) {
      const earlier = best.get(mention.name);
      if (mention.range && !/\b(?:requires?d?|depends on|has requirement) /.test(line)) listedRanges.push(mention);
      if (mention.range) ranges.set(mention.name, mention.range);
      else if (earlier?.rank === mention.rank && compare(...[earlier, mention].map(({ name, version }) => (name === "python" ? minor(version).join(".") : version)))) twice.add(mention.name);
      else if (!(earlier?.rank >= mention.rank)) twice.delete(best.set(mention.name, mention) && mention.name);
    }
    if (OTHER_FORMAT.test(line) || raw.startsWith("# Editable")) doubt = "The box cannot read this format or platform.";
    for (const word of /-packages[/\\]/.test(line) ? [] : line.matchAll(/(?<![\w.-])[A-Za-z][\w-]{0,80}?(?=-\d|[^\w-]|$)/g)) {
      const name = entry(data.aliases, canonical(word[0])) ?? entry(data.nicknames, canonical(word[0])) ?? canonical(word[0]);
      if (!matters(name) || mentions.some((mention) => mention.name === name)) continue;
      bare.add(name);
      const rest = line.slice(word.index + word[0].length);
      if (name !== "python" && (line === word[0] || /git\+|^-e /.test(line) || /^(?:\[[^\]]{0,200}\])?(?: ?@| ?=+ ?\d|\W{1,4}\d+\.\d)/.test(rest))) doubt = `The box cannot read which ${name} this is.`;
    }
  }
  const versions = new Map([...best].filter(([name]) => !twice.has(name)).map(([name, mention]) => [name, completed(mention, data)]));
  const standIns = new Map(Object.entries(data.standIns).filter(([build, name]) => versions.has(build) && !versions.has(name)).map(([build, name]) => [name, build]));
  for (const [name, build] of standIns) versions.set(name, versions.get(build));
  if (listedRanges.some(({ name, range }) => versions.has(name) && !allows(range, versions.get(name)))) doubt = "The text gives a version, and a range that leaves it out.";
  for (const name of [...ranges.keys()].filter((each) => !matters(each) || versions.has(each))) ranges.delete(name);
  const isContradictory = [...twice].some((name) => data.packages.includes(name));
  return { ...environmentOf(versions, data), standIns, ranges, bare, doubt, isContradictory };
}

// A minor, as in "torch 2.2", stands for its last patch that has worked.
function completed({ name, version, isLoose }, data) {
  if (name === "python") return minor(version).join(".");
  const patches = isLoose && /^\d+\.\d+$/.test(version) ? (entry(data.working, name) ?? []).filter((each) => !compareLists(minor(each), minor(version))) : [];
  return patches.length && !patches.includes(version) ? patches.at(-1) : version;
}

// Each version is spelled as in the facts. One that they lack may be a release that came out since.
function environmentOf(given, data) {
  const [versions, strangers] = [new Map(), []];
  for (const [name, version] of given) {
    const releases = name === "python" ? undefined : entry(data.releases, name);
    const release = releases?.find((each) => sameRelease(each, version));
    if (releases && !release) strangers.push(`${name} ${version}`);
    versions.set(name, release ?? version);
  }
  return { versions, strangers, standIns: new Map(), isWhole: data.broughtIn.filter((name) => versions.has(name)).length > 1 };
}

function readFrames(text, data) {
  const [files, raising] = [[], []];
  for (const [, installed = "", own, raised] of text.replace(/[\s|\u2500-\u257f]+/g, "").matchAll(new RegExp(data.patterns.frames, "g"))) {
    const file = installed.replace(/\\+/g, "/");
    if (raised) raising.push(...files.slice(-1));
    else if (own || (file && !data.notLibraries.includes(file.split("/")[0]))) files.push(file);
  }
  return { files: files.filter(Boolean), raising: [...raising, ...files.slice(-1)] };
}

function readComplaints(text, data) {
  const line = text.replace(/\s+/g, " ");
  const found = new RegExp(data.patterns.complaining).test(line) ? data.patterns.complaints.flatMap((each) => [...line.matchAll(new RegExp(each, "g"))]) : [];
  const complaints = found.slice(0, data.maxComplaints).map(([, asker, release, name, bounds, had = ""]) => {
    const specifier = bounds.replace(/\+\w+/g, "").split(/, ?| and /).filter(Boolean).join();
    return { asker: canonical(asker), release, name: canonical(name), specifier, had };
  });
  return complaints.filter(({ asker, name }) => entry(data.releases, asker) ?? entry(data.releases, name));
}
