"""Freezes and tracebacks, drawn from the shipped results, and what the commands say of them."""

import random

from crosspin import api
from crosspin.answers.pins import pins_of
from crosspin.answers.result_sets import result_sets
from crosspin.errors import BadInput

STYLES = ["{}=={}", "{}=={}", "{}=={}", "{:<28} {}", "- {} {}", "{}=={}\r"]
# What the box says of each text: the kind of answer, its verdict and its first fix. Null, where it defers.
ASK_THE_BOX = """texts => texts.map((pasted) => {
    const [data, text] = [crosspinData, tidy(pasted).trim()];
    const environment = readText(text, data);
    const error = explain(text, environment, readFrames(text, data), data);
    const { status, basis, fix } = error ?? check(environment, data);
    if (fix === null || !(error || status)) return null;
    const workarounds = fix?.workarounds.join("+");
    const first = fix ? [fix.pins, fix.following ?? [], fix.changes.length > 0, workarounds] : null;
    return [error ? "error" : `${status} ${basis}`, first];
})"""


class Questions:
    def __init__(self, seed):
        (self.known,) = result_sets(None, "linux-x86_64")
        self.chance = random.Random(seed)
        tables = [*self.known.matrices.values(), *self.known.exports.values(), *(t.results for t in self.known.pairs)]
        self.tables = [ran for results in tables if (ran := [cell for cell in results if cell.ran])]
        failures = ((cell, probe) for cells in self.tables for cell in cells for probe in cell.results if probe.error)
        self.failures = list({(probe.error, probe.origin): (cell, probe) for cell, probe in failures}.values())
        self.main = [cell for cell in self.known.matrices["coreml"] if cell.ran]

    def draw(self):
        kinds = [self.pins, self.conversion, self.both, self.complaint, *[self.freeze, self.traceback] * 2]
        return self.chance.choice(kinds)()

    def pins(self):
        tables = self.chance.sample(self.known.pairs, self.chance.choice([1, 2]))
        return self.listed({name: self.chance.choice(t.versions[name]) for t in tables for name in t.packages})

    def freeze(self):
        """A run's whole lock, after one or two careless installs."""
        versions = dict(self.chance.choice(self.chance.choice(self.tables)).versions)
        for table in self.chance.sample(self.known.pairs, self.chance.choice([1, 2])):
            name = self.chance.choice(table.packages)
            versions[name] = self.chance.choice(table.versions[name])
        return self.listed(versions | self.chance.choice([{}, {}, {"python": "3.12.4"}, {"torchaudio": "2.7.1"}]))

    def conversion(self):
        versions = pins_of(self.chance.choice(self.main))
        other = self.chance.choice(self.chance.choice(self.tables)).versions
        versions |= {name: other[name] for name in self.chance.sample(sorted(versions), 2) if name in other}
        return self.listed({name: version for name, version in versions.items() if self.chance.random() < 0.8})

    def traceback(self, failure=None):
        cell, probe = failure or self.chance.choice(self.failures)
        caller = self.chance.choice([next(iter(cell.axes)).replace("-", "_"), "coremltools", "other"])
        files = self.chance.choice([[probe.origin], *[[f"{caller}/__init__.py", probe.origin]] * 3, []])
        frames = "".join(f'  File "/env/site-packages/{file}", line 3, in run\n    step()\n' for file in files if file)
        whole = f'Traceback (most recent call last):\n  File "/app/main.py", line 9, in <module>\n{frames}{probe.error}'
        return self.chance.choice([whole, whole, whole, probe.error])

    def both(self):
        failure = self.chance.choice(self.failures)
        return f"{self.listed(failure[0].versions)}\n\n{self.traceback(failure)}"

    def complaint(self):
        table = self.chance.choice([table for table in self.known.pairs if table.declared])
        release, (specifier, *_) = self.chance.choice(sorted(table.declared.items()))
        found = f"{table.dependency} {self.chance.choice(table.versions[table.dependency])}"
        return f"{table.library} {release} requires {table.dependency}{specifier}, but you have {found} which is bad."

    def listed(self, versions):
        style = self.chance.choice(STYLES)
        return "\n".join(style.format(*pin) for pin in versions.items())


def ask_the_commands(text):
    """As `ASK_THE_BOX`, by `explain` or else `check`."""
    for match in api.explain(text).matches[:1]:
        return ["error", _fix(match.fix)]
    try:
        report = api.check(text)
    except BadInput:
        return None
    verdict = [f"{report.status} {report.basis}", _fix(report.suggestion) if report.exit_status == 1 else None]
    return verdict if report.jobs else None


def _fix(fix):
    return fix and [fix.pins, list(fix.following), bool(fix.changes), "+".join(fix.workarounds)]
