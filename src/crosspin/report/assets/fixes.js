"use strict";
// Walks the facts to a fix, in the steps of answers/way_out.py and answers/pairs/fixes.py. A test compares the two.

function choicesOf(name, { versions }, data) {
  const [firsts, python] = [entry(data.firstWheels, name), versions.get("python")];
  const isNew = firsts && python && Object.keys(firsts).some((each) => compare(each, python) <= 0);
  return data.working[name].filter((release) => !isNew || (firsts[python] && compare(release, firsts[python]) >= 0));
}

function changeCost(present, version, isLibrary, { costs }) {
  const newMajor = isLibrary ? costs.newMajorOfALibrary : costs.newMajor;
  const order = compare(version, present);
  return order && (order < 0 ? costs.downgrade : numbers(version)[0] > numbers(present)[0] ? newMajor : costs.upgrade);
}

function mend(pairs, given, start, keep, choices, data) {
  const byPrice = (one, other) => compareLists(one.price, other.price);
  const troubleOf = (versions, only) => {
    const isBad = (pair) => {
      const run = pairRun(pair, ...pair.packages.map((name) => versions.get(name)), data);
      return run ? run.status !== "pass" : pair.packages.some((name) => versions.get(name) !== given.get(name));
    };
    const broken = [...breaches(new Map([...versions].filter(([name]) => choices.has(name))), data)];
    const bears = ({ packages }) => !only || packages.includes(only);
    return [...pairs.filter(bears).filter(isBad), ...broken.filter(bears)].map(({ packages }) => packages.join(" "));
  };
  function* changes({ versions, trouble, price }) {
    const fixed = [...keep, ...[...versions.keys()].filter((name) => versions.get(name) !== start.get(name))];
    const both = trouble[0].split(" ");
    for (const name of both.filter((each) => !fixed.includes(each))) {
      const others = trouble.filter((pair) => !pair.split(" ").includes(name));
      const place = choices.get(name).filter((each) => compare(each, versions.get(name)) < 0).length;
      const byTrouble = new Map();
      choices.get(name).forEach((version, number) => {
        const changed = new Map(versions).set(name, version);
        const left = [...new Set([...others, ...troubleOf(changed, name)])].sort();
        const cost = changeCost(versions.get(name), version, name === both[0], data);
        if (!cost || left.some((pair) => pair.split(" ").every((each) => each === name || fixed.includes(each)))) return;
        const moved = { versions: changed, trouble: left, price: [price[0] + cost, price[1] + (name === both[0]), price[2] + Math.abs(number - place)] };
        byTrouble.set(left.join(), [...(byTrouble.get(left.join()) ?? []), moved]);
      });
      for (const [left, found] of byTrouble) yield* new Set([found.toSorted(byPrice)[0], ...(left ? found.slice(-1) : [])]);
    }
  }
  let states = [{ versions: start, trouble: [...new Set(troubleOf(start))].sort(), price: [0, 0, 0] }];
  const done = [];
  for (let depth = 0; depth <= data.maxChanges; depth++) {
    done.push(...states.filter((state) => !state.trouble.length));
    if (done.some((state) => state.price[0] <= depth + 1)) break;
    const following = states.filter((state) => state.trouble.length).flatMap((state) => [...changes(state)]);
    states = following.sort((one, other) => one.trouble.length - other.trouble.length || byPrice(one, other)).slice(0, data.keptStates);
  }
  return done.sort(byPrice)[0]?.versions;
}

// The pins with which all pairs work around those that are `held`. Nothing, if there are none.
function fitted(environment, held, workarounds, data, keep = []) {
  const { versions, isWhole } = environment;
  const given = new Map([...held, ...versions]);
  const imports = data.pairs.filter((pair) => pair.job === "import");
  const usable = data.pairs.filter((pair) => imports.includes(pair) || askedPairs(environment, data).includes(pair));
  const pairs = usable.filter(({ packages }) => packages.every((name) => given.has(name)) && !packages.every((name) => held.has(name)));
  const choices = new Map(pairs.flatMap((pair) => pair.packages).map((name) => [name, choicesOf(name, environment, data)]));
  const mended = mend(pairs, given, new Map([...given, ...held]), [...keep, ...held.keys()], choices, data);
  if (!mended || !(held.size || pairs.length)) return undefined;
  const pins = new Map([...held, ...[...choices.keys()].map((name) => [name, mended.get(name)])]);
  const add = (name, releases) => releases.length && pins.set(name, releases.at(-1));
  for (const name of [...pins.keys()].flatMap((library) => lacking(library, environment, data))) add(name, data.working[name]);
  for (const { packages: [library, name], needsBound } of isWhole ? [] : imports) {
    if (versions.has(name) || pins.has(name) || !needsBound.includes(pins.get(library))) continue;
    const users = imports.filter(({ packages }) => packages[1] === name && pins.has(packages[0]));
    add(name, choicesOf(name, environment, data).filter((release) => users.every((pair) => pairRun(pair, pins.get(pair.packages[0]), release, data)?.status === "pass")));
  }
  return forThisEnvironment(pins, workarounds, environment, data);
}

function forThisEnvironment(pins, workarounds, { versions, standIns, isWhole }, data) {
  const moved = [...pins].filter(([name, version]) => !sameRelease(version, versions.get(name)));
  const left = [...breaches(new Map([...versions, ...pins]), data)].map((part) => part.packages);
  const tied = moved.flatMap(([name]) => entry(data.builtFor, name) ?? []).filter((name) => versions.has(name));
  const following = [...new Set([...tied, ...left.map(([asker]) => asker)])].filter((name) => !pins.has(name));
  const broken = left.filter(([asker, name]) => pins.has(asker) && !pins.has(name));
  const changes = [
    ...moved.filter(([name]) => versions.has(name)).map(([name, version]) => `${name} ${versions.get(name)} -> ${version}`),
    ...[...new Set([...broken.map(([, name]) => name), ...following])].map((name) => `${name} ${versions.get(name)} -> what these need`),
    ...moved.filter(([name]) => !versions.has(name) && (isWhole || data.followers.includes(name))).map(([name, version]) => `${name} to ${version}`),
  ];
  const python = versions.get("python");
  if (moved.some(([name, version]) => entry(data.working, name)?.includes(version) && !choicesOf(name, { versions }, data).includes(version))) changes.push(`python ${python} -> an older one`);
  return { pins: Object.fromEntries([...pins].map(([name, version]) => [standIns.get(name) ?? name, version])), workarounds, changes, following };
}

// Null, where the command goes on to a cell that the facts do not name.
function wayOut(parts, environment, data) {
  const has = (name) => environment.versions.has(name);
  const failsByPair = parts.some((part) => !part.table && fails(part));
  const tables = parts.filter((part) => part.table && !(part.isAssumed && failsByPair));
  const failing = tables.find(fails);
  if (!failing) {
    const converting = tables.filter((part) => part.status === "pass").flatMap((part) => part.packages);
    const held = Object.keys(data.builtFor).filter((name) => data.builtFor[name].some(has));
    const found = fitted(environment, new Map(), [], data, [...converting, ...held]) ?? fitted(environment, new Map(), [], data);
    if (!found) return parts.some((part) => part.table) ? null : undefined;
    const isMoved = (name) => name in found.pins && found.pins[name] !== environment.versions.get(name);
    const after = partsOf({ ...environment, versions: new Map([...environment.versions, ...Object.entries(found.pins)]) }, data).parts;
    const astray = after.find((part) => part.isAssumed && fails(part) && !part.workarounds.length && part.table.axes.some(isMoved));
    return astray ? byCell(astray, environment, data) ?? null : found;
  }
  return byCell(tables.find((part) => part.job === failing.job && part.start !== undefined), environment, data);
}

function byCell({ table, start, isAssumed }, environment, data) {
  const { versions } = environment;
  if (table.fixes[start] === null) return undefined;
  const run = tableRun(table, table.fixes[start], data);
  const isUsed = (name) => versions.has(name) || !isAssumed || !table.needed.includes(name) || data.followers.includes(name);
  const found = fitted(environment, new Map(run.pinned.filter(isUsed).map((name) => [name, run.versions.get(name)])), run.workarounds, data);
  if (table.axes.includes("python") && !isSamePython(run.python, versions)) found?.changes.push(`python ${versions.get("python")} -> ${run.python}`);
  return found ?? null;
}
