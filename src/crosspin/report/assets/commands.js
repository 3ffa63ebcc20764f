"use strict";
// What `check` and `explain` say of a text. A fix of null, or a `doubt`, means that only the command can tell.

function check(environment, data) {
  const { parts, unmeasured } = partsOf(environment, data);
  const doubt = environment.doubt || (environment.isContradictory && "The text gives two versions of one package.") || (environment.ranges.size && "The box gives no verdict on ranges.");
  if (doubt || !parts.length) return { doubt, parts: [] };
  if (environment.strangers.length) return { doubt: `The data has no ${environment.strangers.join(" or ")}.`, parts: [] };
  if (unmeasured.length) parts.push({ job: "import", title: `No table has ${unmeasured.join(", ")} with these packages, and an import may go through that.`, packages: [], ...UNKNOWN });
  const verdict = joined(parts, data);
  return { ...verdict, parts, fix: fails(verdict) ? wayOut(parts, environment, data) : undefined };
}

function explain(text, given, frames, data) {
  const environment = given.isContradictory ? environmentOf(new Map(), data) : given;
  const complaints = readComplaints(text, data);
  const errors = complaints.every(({ asker }) => asker) ? matchingErrors(text, frames, data) : [];
  const error = errors.find((each) => each.fixes.length) ?? errors[0];
  if (!error) return complaints.length ? explainComplaints(complaints, environment, data) : undefined;
  const words = new Set(text.toLowerCase().replaceAll("_", "-").match(/[a-z\d-]+/g));
  const named = errors.flatMap((each) => each.architectures.slice(words.has(each.architectures[0]) ? Infinity : 1)).find((each) => words.has(each));
  const { parts } = partsOf(environment, data);
  if (named || (environment.doubt && (parts.length || environment.bare.size > 1)) || (parts.length && environment.strangers.length)) return { ...error, named, fix: null, fixes: [] };
  const isSeen = parts.some((part) => fails(part) && errors.some(({ packages }) => packages.length && packages.every((name) => part.packages.includes(name))));
  const isPassed = ([name, before, , after]) => environment.versions.has(name) && compare(after, environment.versions.get(name)) !== compare(after, before);
  const recorded = error.fixes.find((each) => !each.changes.some((change) => isPassed(change.split(" "))));
  let fix = isSeen ? wayOut(parts, environment, data) : undefined;
  if (fix === undefined && recorded && parts.length) fix = fitted(environment, new Map(Object.entries(recorded.moved)), recorded.workarounds, data);
  return fix === undefined ? { ...error, fix: error.fixes[0] } : { ...error, fix, fixes: [] };
}

function explainComplaints(complaints, given, data) {
  const stated = complaints.flatMap(({ asker, release, name, had }) => [[asker, release], [name, had]]).filter(([, version]) => version);
  const environment = { ...environmentOf(new Map([...given.versions, ...stated.toReversed()]), data), standIns: given.standIns };
  const parts = partsOf(environment, data).parts.filter((part) => !part.isAssumed);
  const allowed = (name) => (entry(data.working, name) ?? []).findLast((release) => complaints.every((each) => each.name !== name || allows(each.specifier, release)));
  const pins = new Map(complaints.filter(({ had }) => had).map(({ name }) => [name, allowed(name)]));
  const isBeyond = (parts.length && (environment.strangers.length || given.doubt)) || [...pins.keys()].some((name) => !entry(data.working, name));
  let fix = isBeyond ? null : parts.some(fails) ? wayOut(parts, environment, data) : undefined;
  const found = new Map([...pins].filter(([, version]) => version));
  const settles = ({ pins: held }) => complaints.every(({ asker, release, name, specifier }) => (held[asker] ?? release) !== release || !held[name] || allows(specifier, held[name]));
  if (fix === undefined || (fix && !settles(fix))) fix = found.size ? fitted(environment, found, [], data) : undefined;
  if (fix && !settles(fix)) fix = undefined;
  const [{ asker, release, name, specifier }] = complaints;
  return { message: `${asker ? `${asker} ${release}` : "A library"} needs ${name}${specifier}`, cause: ["This is reported, not measured."], fix, fixes: [] };
}
