"use strict";
// Looks a pasted text up in answers.js, which report/site/box.py works out. Nothing here touches the page.

const numbers = (version) => version.split(".").map((part) => parseInt(part, 10) || 0);
const minor = (version) => numbers(version).slice(0, version.startsWith("0.0.") ? 3 : 2).join(".");

function compare(one, other) {
  const [a, b] = [numbers(one), numbers(other)];
  const at = [0, 1, 2, 3].find((place) => (a[place] ?? 0) !== (b[place] ?? 0));
  return at === undefined ? 0 : Math.sign((a[at] ?? 0) - (b[at] ?? 0));
}

// 0 if the version fits; otherwise 1 if it is too new, and -1 if it is too old.
function breach(specifier, version) {
  for (const [, sign, limit, star] of specifier.matchAll(/([<>=!~]=?)([\d.]*\d)(\.\*)?/g)) {
    const prefix = (parts) => !compare(numbers(version).slice(0, parts).join("."), numbers(limit).slice(0, parts).join("."));
    const order = compare(version, limit);
    const equal = star ? prefix(numbers(limit).length) : !order;
    const compatible = order >= 0 && prefix(numbers(limit).length - 1);
    const fits = { "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0, "==": equal, "!=": !equal, "~=": compatible };
    if (!fits[sign]) return order < 0 ? -1 : 1;
  }
  return 0;
}

function readVersions(text, data) {
  const versions = new Map();
  const mention = /(?<![\w.-])([a-z][\w.-]{0,60})[`*]*(?:\[[\w,-]{0,60}\])?(?: version)?(?:[ \t]{0,40}(?:===?|=|:)[ \t]{0,3}|[ \t]{1,40})v?(\d{1,9}(?:\.\d{1,9}){1,3}[a-z\d.]{0,12}?)(?![\w*]|\.[\w*])/gi;
  for (const [, written, version] of text.matchAll(mention)) {
    const name = written.toLowerCase().replace(/[_.]+/g, "-");
    const known = Object.hasOwn(data.aliases, name) ? data.aliases[name] : name;
    if (!versions.has(known)) versions.set(known, version);
  }
  return versions;
}

function pairCheck(pair, versions) {
  const given = pair.packages.map((name) => versions.get(name));
  const title = pair.packages.map((name, side) => `${name} ${given[side]}`).join(" with ");
  const [row, column] = given.map((version, side) => pair.releases[side].indexOf(version));
  let left = column;
  const run = row < 0 || column < 0 ? undefined : pair.grid[row].find(([, length]) => (left -= length) < 0);
  const check = { job: pair.job, title, packages: pair.packages, path: pair.path };
  if (!run || run[0] < 0) return { ...check, status: "unknown", basis: "none" };
  const [status, reason, ...measured] = pair.cells[run[0]];
  return { ...check, status, reason, basis: measured.join() === given.join() ? "measured" : "inferred" };
}

// For a release that no run installed, the known ones on both sides must rule out the same side.
function* requirementChecks(versions, data) {
  for (const asker of data.packages.filter((name) => versions.has(name))) {
    const [known, version] = [data.bounds[asker], versions.get(asker)];
    const above = known.find(([release]) => compare(release, version) >= 0);
    const below = known.findLast(([release]) => compare(release, version) <= 0);
    if (!(above && below) && minor((above ?? below ?? ["0"])[0]) !== minor(version)) continue;
    for (const [name, specifier] of Object.entries((above ?? below)[1])) {
      const side = versions.has(name) && breach(specifier, versions.get(name));
      if (!side || breach((below ?? above)[1][name] ?? "", versions.get(name)) !== side) continue;
      const title = `${asker} ${version} with ${name} ${versions.get(name)}`;
      const reason = `${asker} ${(above ?? below)[0]} needs ${name}${specifier}.`;
      yield { job: "import", title, packages: [asker, name], status: "conflict", basis: "inferred", reason };
    }
  }
}

// Only cells of the same minors count. The command also weighs cells that are further away.
function jobCheck(job, versions) {
  const differs = (cell, same) => Object.keys(cell.pins).filter((name) => versions.has(name) && !same(cell.pins[name], versions.get(name)));
  const inexact = (cell) => differs(cell, (one, other) => !compare(one, other));
  const near = job.cells.filter((cell) => cell.axes.every((name) => versions.has(name)) && !differs(cell, (one, other) => minor(one) === minor(other)).length);
  const distance = (cell) => inexact(cell).reduce((sum, name) => sum + (job.axes.includes(name) ? 10 : 1), 0);
  const least = Math.min(...near.map(distance));
  const nearest = near.filter((cell) => distance(cell) === least);
  const title = job.axes.filter((name) => versions.has(name)).map((name) => `${name} ${versions.get(name)}`).join(" with ");
  const check = { job: job.name, title, packages: job.axes };
  if (new Set(nearest.map((cell) => cell.status)).size !== 1) return { ...check, status: "unknown", basis: "none" };
  return { ...check, ...nearest[0], basis: least ? "inferred" : "measured" };
}

function pairsOf(versions, data) {
  const canDo = (pair) => !pair.needs.length || pair.needs.some((name) => versions.has(name));
  return data.pairs.filter((pair) => pair.packages.every((name) => versions.has(name)) && canDo(pair));
}

const fails = (check) => !["pass", "unknown", "untestable"].includes(check.status);

function checkVersions(versions, data) {
  const isWhole = data.broughtIn.filter((name) => versions.has(name)).length > 1;
  const asked = data.jobs.filter((job) => job.packages.some((name) => versions.has(name)));
  const assumed = data.jobs.filter((job) => job.isMain && !isWhole && job.axes.every((name) => versions.has(name)));
  const lacks = (pair) => isWhole && data.undeclared[pair.packages[0]]?.some((name) => !versions.has(name));
  const judged = (pair) => {
    const check = pairCheck(pair, versions);
    return check.status === "pass" && lacks(pair) ? { ...check, status: "unknown", basis: "none", reason: "" } : check;
  };
  const checks = [
    ...pairsOf(versions, data).map(judged),
    ...requirementChecks(versions, data),
    ...(asked.length ? asked : assumed).map((job) => jobCheck(job, versions)),
  ];
  const unmeasured = data.notable.filter((name) => versions.has(name));
  if (checks.some(fails)) return { verdict: "fails", checks, unmeasured };
  return { verdict: checks.length && checks.every((check) => check.status === "pass") ? "works" : "unknown", checks, unmeasured };
}

// The fewest changes, each to the nearest release, after which every pair passes.
function mend(given, data) {
  const pairs = pairsOf(given, data);
  const releases = (name) => [...new Set(pairs.flatMap((pair) => pair.cells.filter(([status]) => status === "pass" && pair.packages.includes(name)).map((cell) => cell[2 + pair.packages.indexOf(name)])))].sort(compare);
  const trouble = (versions) => {
    const isMoved = (check) => check.packages.some((name) => versions.get(name) !== given.get(name));
    const isPaired = (check) => check.packages.every((name) => pairs.some((pair) => pair.packages.includes(name)));
    const byPair = pairs.map((pair) => pairCheck(pair, versions)).filter((check) => fails(check) || (check.status !== "pass" && isMoved(check)));
    return [...byPair, ...[...requirementChecks(versions, data)].filter(isPaired)].map((check) => check.packages);
  };
  const search = (versions, fixed, depth) => {
    const [first] = trouble(versions);
    if (!first || !depth) return first ? null : versions;
    for (const name of first.toReversed().filter((each) => !fixed.includes(each))) {
      const choices = releases(name);
      const place = choices.filter((each) => compare(each, given.get(name)) < 0).length - 0.5;
      const seen = new Set();
      for (const [, version] of [...choices.entries()].sort(([a], [b]) => Math.abs(a - place) - Math.abs(b - place))) {
        const changed = new Map(versions).set(name, version);
        const left = trouble(changed);
        const isStuck = left.some((pair) => pair.every((each) => each === name || fixed.includes(each)));
        const found = !isStuck && !seen.has(left.join()) && search(changed, [...fixed, name], depth - 1);
        if (found) return found;
        seen.add(left.join());
      }
    }
    return null;
  };
  for (const depth of [1, 2, 3, 4]) {
    const found = search(given, [], depth);
    if (found) return new Map([...found].filter(([name]) => pairs.some((pair) => pair.packages.includes(name))));
  }
  return null;
}

function readFrames(text) {
  const [files, raising] = [[], []];
  const fileOrRaised = /(?:site|dist)-packages[/\\]{1,2}([\w./\\-]{1,200}?\.py)(?!\))|(?:Error|Exception|Fail|Argument)\d{0,3}:/g;
  for (const [, file] of text.replace(/[\s|\u2500-\u257f]+/g, "").matchAll(fileOrRaised)) {
    if (file) files.push(file.replace(/\\+/g, "/"));
    else raising.push(...files.slice(-1));
  }
  return { modules: [...new Set(files.toReversed().map((file) => file.split(/[/.]/)[0]))], raising: [...raising, ...files.slice(-1)] };
}

// A library that refuses to start says what it needs, as in answers/unmatched.py.
function unmetRequirement(text) {
  const unmet = /(?<![\w-])([a-z][a-z_-]{0,60}[a-z](?:,?(?:[<>]=?|[=!]=)[\d.]{1,30}){1,6}) is required for a normal functioning of this module, but found/;
  return text.replace(/\s+/g, " ").match(unmet)?.[1];
}

function explainError(text, data) {
  const squeezed = text.replace(/[\s'"`|\u2018\u2019\u201c\u201d\u2500-\u257f]+/g, "").toLowerCase().replaceAll("_", "-");
  const wording = squeezed.replace(/(?<![a-z\d])\d+(?:\.\d+)*/g, "0");
  const { modules, raising } = readFrames(text);
  const matches = data.errors.filter((error) => {
    if (!error.wordings.some((each) => wording.includes(each))) return false;
    if (error.file && !raising.includes(error.file)) return false;
    if (!modules.length) return true;
    if (error.importer && !raising.some((file) => file.split("/")[0] === error.importer)) return false;
    return error.words.some((word) => wording.includes(word));
  });
  const isExact = (error) => squeezed.includes(error.ending);
  const best = matches.filter((error) => isExact(error) || !matches.some((other) => other.path === error.path && isExact(other)));
  const distinct = new Map(best.map((error) => [JSON.stringify([error.message, error.install]), error]));
  return { matches: [...distinct.values()], modules };
}

function searchPages(text, data) {
  const plain = (words) => words.toLowerCase().replaceAll("_", "-");
  const words = plain(text).split(/[\s'"`,]+/).filter(Boolean).slice(0, 30);
  const found = data.pages.filter(([title]) => words.every((word) => plain(title).includes(word)));
  const rank = ([title, , kind]) => title.length + (kind === "cell" ? 1000 : 0);
  return found.sort((one, other) => rank(one) - rank(other)).slice(0, 20);
}
