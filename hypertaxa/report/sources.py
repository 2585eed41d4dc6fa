"""What the report says of where the data came from."""

from hypertaxa.cohort import Cohort
from hypertaxa.kegg.reference_map import MAP_RULE
from hypertaxa.study.study import Study
from hypertaxa.wording import counted, joined

_KEGG_RANKS = {"C1": "domain", "C2": "kingdom", "C3": "phylum", "C4": "genus"}


def methods_sentences(study: Study) -> list[str]:
    """The opening of the methods paragraph."""
    cohort = study.cohort
    sentences = [_organisms(cohort)]
    if cohort.has_kos:
        kos = counted(len(cohort.kos), "distinct KO")
        sentences.append(f"Each organism's genes were taken as its set of KEGG orthologs ({kos} in all).")
    if cohort.covered_kos:
        covered = counted(len(cohort.covered_kos), "KO")
        sentences.append(f"Genes were compared only on the {covered} that were fetched for KEGG's organisms.")
    if cohort.has_hyperedges:
        sentences += [_hypergraphs(study), *_rule(cohort)]
    if cohort.origin.kegg_date:
        sentences.append(f"KEGG's data were retrieved on {cohort.origin.kegg_date}.")
    return sentences + kegg_ranks(study)


def kegg_ranks(study: Study) -> list[str]:
    """What C1 to C4 stand for, if the taxonomy has such levels."""
    levels = [level for level in study.levels if level in _KEGG_RANKS]
    if not levels:
        return []
    ranks = joined(f"{level} is roughly the {_KEGG_RANKS[level]}" for level in levels)
    sentences = [f"Levels are named after the depths of KEGG's classification of organisms: {ranks}."]
    if {"C3", "C4"} & set(levels):
        sentences.append("Among eukaryotes, C3 and C4 are broader groups, such as arthropods and insects.")
    return sentences


def _organisms(cohort: Cohort) -> str:
    origin = cohort.origin
    organisms = counted(len(cohort), "simulated organism" if origin.simulated else "organism")
    from_kegg = " from KEGG" if origin.source.startswith("kegg") else ""
    if not origin.marked:
        return f"The cohort held {organisms}{from_kegg}."
    own = counted(len(origin.marked), "genome")
    reference = counted(len(cohort) - len(origin.marked), "reference organism")
    return f"The cohort held {organisms}: {own} of our own, and {reference}{from_kegg}."


def _compares_hypergraphs(study: Study) -> bool:
    """Whether a method is known to. Of the user's own methods, nothing is known."""
    return not set(study.families.values()) <= {"genes", "yours"}


def _hypergraphs(study: Study) -> str:
    hyperedges = counted(len(study.cohort.hyperedges), "distinct hyperedge")
    if study.cohort.has_kos and not _compares_hypergraphs(study):
        return f"For markers and sizes, the KOs were also mapped to reactions, as sets of compounds ({hyperedges})."
    return (
        "Each organism's metabolism was represented as a hypergraph, with compounds as nodes and reactions as "
        f"hyperedges ({counted(len(study.cohort.compounds), 'compound')} and {hyperedges} in all)."
    )


def _rule(cohort: Cohort) -> list[str]:
    rule = cohort.origin.rule
    if rule == MAP_RULE:
        return [
            "Reactions were those of KEGG's global metabolic map (01100), each with only the main compounds that the "
            "map draws, which leaves out most cofactors."
        ]
    return [f"Hyperedges were built from {rule}."] if rule and not cohort.origin.simulated else []
