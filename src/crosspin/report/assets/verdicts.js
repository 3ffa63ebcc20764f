"use strict";
// Looks versions and errors up in the facts of answers.js, which report/site/box.py writes.

const UNKNOWN = { status: "unknown", basis: "none" };
const fails = (part) => !["pass", "unknown", "untestable"].includes(part.status);
const listing = (names, versions) => names.filter((name) => versions.has(name)).map((name) => `${name} ${versions.get(name)}`).join(" with ");
const isSamePython = (python, versions) => !python || !versions.has("python") || versions.get("python") === python;

// The run that speaks for two releases.
function pairRun(pair, library, dependency, data) {
  let left = data.releases[pair.packages[1]].indexOf(dependency);
  const stretch = left < 0 ? undefined : entry(pair.rows, library)?.find(([, length]) => (left -= length) < 0);
  const [name, status, reason, python, row, column, failsInUse] = pair.runs[stretch?.[0]] ?? [];
  return name && { status, reason, python, axes: [row, column], failsInUse, path: `${data.folders[pair.matrix]}/${name}.html` };
}

const lacking = (library, { versions, isWhole }, data) => (entry(data.undeclared, library) ?? []).filter((name) => isWhole && !versions.has(name));

function pairPart(pair, environment, data) {
  const { versions, standIns } = environment;
  const given = pair.packages.map((name) => versions.get(name));
  const part = { job: pair.job, title: listing(pair.packages, versions), packages: pair.packages, path: pair.path };
  const run = pairRun(pair, ...given, data);
  if (!run || (run.status === "pass" && lacking(pair.packages[0], environment, data).length)) return { ...part, ...UNKNOWN };
  const isExact = run.axes.every((each, side) => sameRelease(each, given[side])) && !pair.packages.some((name) => standIns.has(name));
  const reason = isExact || run.python ? run.reason : "The runs on both sides of these versions do not resolve.";
  return { ...part, ...run, reason, basis: isExact && isSamePython(run.python, versions) ? "measured" : "inferred" };
}

function* breaches(versions, data) {
  for (const [asker, version] of versions) {
    const [, bounds = {}, isKnown] = entry(data.declared, asker)?.find(([releases]) => releases.includes(version)) ?? [];
    for (const [name, specifier] of Object.entries(bounds)) {
      if (!versions.has(name) || allows(specifier, versions.get(name))) continue;
      const reason = `${asker} ${version} ${isKnown ? "needs" : "likely needs"} ${name}${specifier}.`;
      const packages = [asker, name];
      yield { job: "import", title: listing(packages, versions), packages, status: "conflict", basis: isKnown ? "measured" : "inferred", reason };
    }
  }
}

function tableRun(table, number, data) {
  const [matrix, name, status, reason, python, held, pinned, workarounds] = table.runs[number];
  const versions = new Map(table.relevant.map((each, place) => [each, held[place]]));
  return { status, reason, python, versions, pinned, workarounds, path: `${data.folders[matrix]}/${name}.html` };
}

// The first fact that fits.
function tablePart(job, table, { versions, standIns }, data) {
  const holds = table.spans.map(([name, low, high, release]) => {
    const version = versions.get(name);
    return !version || (release ? sameRelease(version, release) : compareLists(low, minor(version)) <= 0 && compareLists(minor(version), high) < 0);
  });
  const fits = ([, , pinned, ...spans]) => spans.every((each) => holds[each]) && pinned.every((name) => versions.has(name));
  const [number, isDoubted] = (table.axes.every((name) => versions.has(name)) && table.facts.find(fits)) || [];
  const part = { job: job.name, table, start: number, title: listing(table.axes, versions), packages: table.relevant };
  if (number === undefined || isDoubted) return { ...part, ...UNKNOWN };
  const run = tableRun(table, number, data);
  const compared = (run.python ? table.relevant.filter((name) => name !== "python") : table.axes).filter((name) => versions.has(name));
  const isExact = compared.every((name) => sameRelease(run.versions.get(name), versions.get(name)) && !standIns.has(name));
  const reason = isExact || run.python ? run.reason : "Another patch of these versions does not resolve.";
  return { ...part, ...run, reason, basis: isExact && table.isWhole && isSamePython(run.python, versions) ? "measured" : "inferred" };
}

function* jobParts(job, environment, data) {
  const table = entry(job.tables, job.axes.filter((name) => environment.versions.has(name)).join(" "));
  const main = table && tablePart(job, table, environment, data);
  if (main) yield main;
  if (!job.toolchain?.axes.every((name) => environment.versions.has(name)) || main?.basis === "measured") return;
  const versions = new Map([...environment.versions].filter(([name]) => job.toolchain.varied.includes(name)));
  const part = { ...tablePart(job, job.toolchain, { ...environment, versions }, data), packages: job.toolchain.axes };
  if (!main || (fails(part) && !fails(main))) yield part;
}

function askedPairs({ versions }, data) {
  const has = (name) => versions.has(name);
  return data.pairs.filter((pair) => pair.packages.every(has) && (pair.job === "import" || pair.needs.some(has)));
}

function partsOf(environment, data) {
  const { versions, isWhole } = environment;
  const has = (name) => versions.has(name);
  const pairs = askedPairs(environment, data);
  const asked = data.jobs.filter((job) => job.packages.some(has));
  const assumed = data.jobs.filter((job) => job.isMain && !isWhole && (job.axes.every(has) || (job.axes.some(has) && !pairs.length)));
  const tables = (asked.length ? asked : assumed).flatMap((job) => [...jobParts(job, environment, data)]).map((part) => ({ ...part, isAssumed: !asked.length }));
  const ofPairs = pairs.map((pair) => {
    const part = pairPart(pair, environment, data);
    const ran = (other) => other.status === "pass" && pair.packages.every((name) => other.table.needed.includes(name) && sameRelease(other.versions.get(name), versions.get(name)));
    const { status, basis, path, reason } = (pair.job === "import" && !(fails(part) && part.basis === "measured") && tables.find(ran)) || part;
    return { ...part, status, basis, path, reason }; // a conversion that passed has imported its own pairs
  });
  const judged = [...tables, ...ofPairs].flatMap((part) => part.packages);
  const unmeasured = [...new Set([...data.pairs.map((pair) => pair.packages[0]), ...data.notable])].filter((name) => has(name) && !judged.includes(name));
  return { parts: [...tables, ...ofPairs, ...breaches(versions, data)], unmeasured };
}

// Any failure decides. Otherwise the verdict is as weak as its weakest part.
function joined(parts, data) {
  const order = (part) => 2 * data.statuses.indexOf(part.status) + (part.basis !== "measured");
  const [worst] = parts.filter(fails).sort((one, other) => order(one) - order(other));
  const { status, basis } = worst ?? parts.find((part) => part.status !== "pass") ?? parts.find((part) => part.basis !== "measured") ?? parts[0];
  return { status, basis, failsInUse: worst?.failsInUse };
}

// The recorded errors that have the text's first message, the likeliest first.
function matchingErrors(text, frames, data) {
  const squeeze = (words) => words.replace(/[\s'"`|\u2500-\u257f]+/g, "").toLowerCase().replaceAll("_", "-");
  const [squeezed, paths] = [squeeze(text), squeeze(frames.files.join(" "))];
  const wording = squeezed.replace(new RegExp(data.patterns.varying, "g"), "0");
  const fits = (error) => {
    if (!frames.raising.length) return !error.needs_frames;
    if (error.raiser) return frames.raising.some((file) => file.startsWith(error.raiser));
    return frames.raising.some(Boolean) ? error.words.some((word) => paths.includes(word)) : error.is_callers;
  };
  const found = data.errors.filter((error) => error.wordings.some((each) => wording.includes(each)) && fits(error));
  found.sort((one, other) => squeezed.includes(other.ending) - squeezed.includes(one.ending));
  return found.filter((error) => error.essence === found[0].essence);
}
