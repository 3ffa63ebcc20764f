"""Joins every table that bears on an environment into one verdict for each job that its packages can do."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from crosspin.answers.declared import Declared
from crosspin.answers.evidence import Evidence, select_evidence
from crosspin.answers.judgement import Judgement, judge_environment, no_basis
from crosspin.answers.pairs.table import IMPORT, PairTable
from crosspin.answers.pairs.verdict import judge_pair
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pasted.mentions import package_name
from crosspin.answers.pins import needs_of_all
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.versions import same
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import Job, libraries
from crosspin.results.model import STATUSES
from crosspin.utils.requirements import package_of


@dataclass(frozen=True)
class Part:
    """What one table, or the packages' metadata, says of a job."""

    job: str
    judgement: Judgement
    packages: Sequence[str]
    probes: Sequence[str] = ()
    evidence: Evidence | None = None
    pair: PairTable | None = None
    is_assumed: bool = False  # the text has no converter, and may not be meant for this job


def joined(judgements: Sequence[Judgement]) -> Judgement:
    """Any failure decides. Otherwise the verdict is as weak as its weakest part."""
    if failures := [each for each in judgements if each.fails]:
        return min(failures, key=lambda each: (STATUSES.index(each.status), each.basis != "measured"))
    if open_ones := [each for each in judgements if each.status != "pass"]:
        return open_ones[0]
    untested = tuple(dict.fromkeys(each for judgement in judgements for each in judgement.untested))
    return replace(judgements[0], basis="inferred" if untested else "measured", untested=untested)


@functools.lru_cache(maxsize=1)
def _declared(known: Sequence[ResultSet], installed: Sequence[tuple[tuple[str, str], Sequence[str]]]) -> Declared:
    return Declared((result for results in known for result in results.every_result), dict(installed))


class Inquiry:
    """The questions that one environment raises. With `probes`, only those probes' tables are asked."""

    def __init__(self, known: Sequence[ResultSet], environment: Environment, platform: str, probes: Sequence[str]):
        self._known, self.environment, self._platform, self._probes = known, environment, platform, probes
        self.shipped = next((each for each in known if each.is_shipped), ResultSet("", {}))
        versions = environment.versions
        installed = {
            (name, versions[name]): tuple(each) for name, each in environment.requirements.items() if name in versions
        }
        self.declared = _declared(tuple(known), tuple(installed.items()))
        self.pairs = [each for each in self.shipped.pairs if all(map(environment.names, each.packages))]
        self.pairs = [each for each in self.pairs if (each.probe in probes if probes else self._can_do(each.job))]

    def parts(self) -> list[Part]:
        tables = list(self._table_parts())
        pairs = [self._pair_part(each, tables) for each in self.pairs]
        if self._probes:
            used = {package for part in tables for package in part.packages}
            return [*tables, *pairs, *(part for part in self._requirement_parts() if set(part.packages) <= used)]
        if tables and tables[0].evidence and tables[0].evidence.source != self.shipped.source:
            pairs = [each for each in pairs if each.judgement.fails]  # the project's own tests are the better guide
        return [*tables, *pairs, *self._requirement_parts()]

    def unmeasured(self, parts: Sequence[Part]) -> list[str]:
        """List the installed packages that matter, and that no part is about."""
        measured = {table.library for table in self.shipped.pairs}
        needs = self.environment.requirements
        users = [name for name in needs if measured.intersection(map(package_of, needs[name]))]
        judged = {package for part in parts if part.probes for package in part.packages}
        matter = dict.fromkeys([*sorted(measured), *libraries().notable, *users])
        return [] if self._probes else [name for name in matter if self.environment.names(name) and name not in judged]

    def about(self, versions: Mapping[str, str]) -> "Inquiry":
        """Ask the same about the environment with these versions in it."""
        environment = replace(self.environment, versions={**self.environment.versions, **versions})
        return Inquiry(self._known, environment, self._platform, self._probes)

    def _can_do(self, name: str) -> bool:
        jobs = [job for job in libraries().jobs if job.name == name]
        return name == IMPORT or any(self.environment.names(each) for job in jobs for each in job.packages)

    def _table_parts(self) -> Iterator[Part]:
        environment = self.environment
        if self._probes:
            others = [each for each in self._probes if all(each != pair.probe for pair in self.pairs)]
            if others:
                evidence = select_evidence(self._known, environment, others)
                yield self._judged(", ".join(others), evidence) if evidence else self._without_evidence(others)
        elif own := select_evidence([each for each in self._known if not each.is_shipped], environment):
            yield self._judged("this project", own)
        elif jobs := [job for job in libraries().jobs if self._can_do(job.name)]:
            yield from (part for job in jobs for part in self._job_parts(job))
        elif jobs := self._assumed_jobs():
            yield from (replace(part, is_assumed=True) for job in jobs for part in self._job_parts(job))
        elif not self.pairs:
            taken = {name for job in libraries().jobs for name in job.tables}
            if evidence := select_evidence(
                [self.shipped.only(tuple(sorted(self.shipped.matrices.keys() - taken)))], environment
            ):
                yield self._judged(evidence.results[0].matrix, evidence)

    def _without_evidence(self, probes: Sequence[str]) -> Part:
        absent = [each for each in needs_of_all(probes) if not self.environment.names(each)]
        lacking = f" This environment has no {', '.join(absent)}." if absent else ""
        return Part(probes[0], no_basis(f"No current result has these packages and probes.{lacking}"), (), probes)

    def _assumed_jobs(self) -> list[Job]:
        """A few pins with no converter among them are taken to ask about the main table, if they name its axes."""
        matrices = self.shipped.matrices
        main = max(matrices, key=lambda name: len(matrices[name]), default="")
        named = [self.environment.names(axis) for axis in self.shipped.axes.get(main, ())]
        if self.environment.is_whole or not (all(named) or (any(named) and not self.pairs)):
            return []
        return [job for job in libraries().jobs if main in job.tables]

    def _job_parts(self, job: Job) -> Iterator[Part]:
        evidence = select_evidence([self.shipped.only(job.tables)], self.environment)
        main = self._judged(job.name, evidence) if evidence else None
        if main:
            yield main
        if job.toolchain_table and not (main and main.judgement.basis == "measured"):
            part = self._toolchain_part(job)
            if part and (main is None or (part.judgement.fails and not main.judgement.fails)):
                yield part

    def _toolchain_part(self, job: Job) -> Part | None:
        """Its probe has a model of its own, so the user's model libraries take no part."""
        known = self.shipped.only((job.toolchain_table,))
        varied = {PYTHON, *(axis for each in known.every_result for axis in each.axes)}
        environment = self.environment.only(varied)
        evidence = select_evidence([known], environment, [job.toolchain_probe]) if known.matrices else None
        if evidence is None or not all(map(environment.names, evidence.axes)):
            return None
        judgement = judge_environment(evidence, environment, self._platform)
        return Part(job.name, judgement, evidence.axes, evidence.probes, evidence)

    def _judged(self, job: str, evidence: Evidence) -> Part:
        judgement = judge_environment(evidence, self.environment, self._platform)
        return Part(job, judgement, evidence.relevant, evidence.probes, evidence)

    def _pair_part(self, table: PairTable, others: Sequence[Part]) -> Part:
        judgement = judge_pair(table, self.environment, self._platform)
        if table.job == IMPORT and not (judgement.fails and judgement.basis == "measured"):
            judgement = next((each.judgement for each in others if self._has_run(each, table)), judgement)
        return Part(table.job, judgement, table.packages, [table.probe], pair=table)

    def _has_run(self, part: Part, table: PairTable) -> bool:
        """Whether a conversion passed with this very pair."""
        cell, versions = part.judgement.cell, self.environment.versions
        if not (cell and part.evidence and part.judgement.status == "pass"):
            return False
        used = [each for each in table.packages if each in part.evidence.needed and each in cell.versions]
        return len(used) == 2 and all(each in versions and same(versions[each], cell.versions[each]) for each in used)

    def _requirement_parts(self) -> Iterator[Part]:
        environment = self.environment
        for asker, package, reason, is_known in self.declared.breaches(environment.versions):
            is_own = is_known and (asker in environment.requirements or asker not in environment.elsewhere)
            yield Part(IMPORT, Judgement("conflict", "measured" if is_own else "inferred", reason), (asker, package))
        for asker, requirements in environment.requirements.items():
            for package in dict.fromkeys(map(package_of, requirements)):
                if not environment.names(package_name(package)):
                    reason = f"{asker} needs {package}, which is not installed."
                    yield Part(IMPORT, Judgement("conflict", "measured", reason), (asker, package))
