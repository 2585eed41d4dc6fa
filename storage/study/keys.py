"""The key that names each result: a hash of all that the result depends on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import hypertaxa
from hypertaxa import report
from hypertaxa.analysis.registry import analyses, arguments
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation import scoring
from hypertaxa.methods.method import Method
from hypertaxa.study.design import BASELINE, Design
from storage.snapshots.tables import cohort_to_tables, digest
from storage.store import key_of


@dataclass(frozen=True)
class Digests:
    """Hashes of the parts of a cohort, so that a change to one part outdates only what reads it."""

    ids: str
    hyperedges: str | None
    kos: str | None
    completeness: str
    taxonomy: str
    whole: str

    @classmethod
    def of(cls, cohort: Cohort) -> Digests:
        return cls(
            ids=key_of(cohort.organisms),
            hyperedges=cohort.digest if cohort.has_hyperedges else None,
            kos=cohort.ko_digest if cohort.has_kos else None,
            completeness=cohort.completeness_digest,
            taxonomy=key_of(cohort.taxonomy.to_json(orient="split")),
            whole=key_of(digest(cohort_to_tables(cohort)), cohort.origin.source, cohort.origin.snapshot),
        )

    @property
    def unlabelled(self) -> str:
        """Of all that methods may see."""
        return key_of(self.hyperedges, self.kos, self.completeness)

    def read_by(self, method: Method) -> Any:
        representation = method.representation
        features = self.kos if representation.reads == "kos" else self.hyperedges
        return [features, self.completeness] if representation.uses_completeness else features


@dataclass(frozen=True)
class Keys:
    """It is a `Supply` that answers each need with a key. So an analysis's key follows from what it declares."""

    design: Design
    digests: Digests
    tile_size: int
    disturbed: str | None = None  # A method whose state is taken to have changed: see `resting_on`.

    def cohort(self) -> str:
        return self.digests.whole

    def state(self, method: str) -> str | None:
        """None for a method that is not in the study."""
        if method not in self.design.methods:
            return None
        if self.design.representative[method] == self.disturbed:
            return "disturbed"
        definition = self.design.methods[method]
        representation = definition.representation
        seed = self.design.seed if representation.fit else None
        parameters = self.design.parameters[method].model_dump()
        source = self.digests.read_by(definition)
        return key_of(source, representation.identity, representation.version, parameters, seed)

    def features(self, method: str) -> str:
        return key_of(self.state(method), "features", self.tile_size)

    def matrix(self, method: str) -> str:
        if method == BASELINE:
            return self.digests.hyperedges or str(self.digests.kos)
        if method in self.design.given:
            return key_of(self.digests.ids, self.design.given[method], self.tile_size)
        return key_of(self.features(method), self.design.methods[method].identity)

    def scores(self, method: str) -> str:
        """Of the clustering of the whole cohort, and of each subsample."""
        return key_of(self.matrix(method), self.digests.taxonomy, self.design.min_class_size, scoring.VERSION)

    def evaluation(self, method: str) -> str:
        """Of the scores together with their subsamples."""
        return key_of(self.scores(method), self.design.resample_count(method))

    def setting(self, name: str) -> Any:
        return getattr(self.design, name)

    def analysis(self, name: str, method: str | None) -> str:
        analysis = analyses()[name]
        return key_of(name, analysis.version, arguments(analysis, method, self))

    def report(self, *others: Any) -> str:
        """Of all that the report's files say. Take it before the scores settle the rest of the design."""
        design = self.design
        evaluations = [(name, self.evaluation(name)) for name in (*design.names, BASELINE)]
        settings = [design.seed, design.resamples, design.by, design.group_count, design.purpose, design.summaries]
        return key_of(self.cohort(), evaluations, settings, code_versions(), others)

    def by_method(self) -> dict[str, list[str]]:
        """The keys of each method's own work, which is kept while later runs leave the method out."""
        stages = {name: [self.matrix(name), self.scores(name)] for name in self.design.names}
        for name in self.design.methods:
            stages[name] += [str(self.state(name)), self.features(name)]
        return stages

    def current(self) -> set[str]:
        """Of every result that this study may make, whichever methods come to be resampled or featured."""
        names = (*self.design.names, BASELINE)
        found = {self.digests.whole, self.digests.unlabelled, self.scores(BASELINE)}
        found.update(*self.by_method().values())
        for resampled in (frozenset[str](), frozenset(names)):
            keys = replace(self, design=replace(self.design, resampled=resampled))
            found.update(map(keys.evaluation, names))
            for analysis in analyses().values():
                subjects = [None] if analysis.scope == "cohort" else self.design.matrices
                found.update(keys.analysis(analysis.name, subject) for subject in subjects)
        return found

    def resting_on(self, method: str) -> set[str]:
        """Of the results that come from a method's state: those whose keys change when the state's does."""
        return self.current() - replace(self, disturbed=method).current() - {self.state(method)}


def code_versions() -> Mapping[str, Any]:
    """Of all that decides a study's results, besides its methods."""
    return {
        "hypertaxa": hypertaxa.__version__,
        "scoring": scoring.VERSION,
        "analyses": {name: analysis.version for name, analysis in analyses().items()},
        "report": report.VERSION,
    }
