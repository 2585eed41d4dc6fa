"""What the genomes can do: how many of them have each module."""

import numpy as np

from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.profile.phrases import WHEN_PRESENT, short_name
from hypertaxa.report.profile.shares import Shares, module_shares
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import counted, joined

# The ways of making a living that ecologists ask about first. They are named whenever a genome has every step.
PROCESSES = {
    "M00161": "photosystem II",
    "M00597": "anoxygenic photosystem II",
    "M00165": "the Calvin cycle",
    "M00173": "the reductive citrate cycle",
    "M00377": "the Wood–Ljungdahl pathway",
    "M00567": "methanogenesis from CO₂",
    "M00357": "methanogenesis from acetate (or its enzymes, used to fix carbon)",
    "M00356": "methanogenesis from methanol",
    "M00174": "methane oxidation",
    "M00175": "nitrogen fixation",
    "M00528": "ammonia oxidation to nitrite",
    "M00529": "denitrification",
    "M00530": "nitrate reduction to ammonia",
    "M00973": "anammox",
    "M00596": "dissimilatory sulfate reduction (or its reverse)",
    "M00595": "thiosulfate oxidation by SOX",
}
CORE = 0.9
_NAMED = 2
_NEARLY_COMPLETE = 90
_FEW_KOS = 500  # Hardly any free-living microbe has so few.

_COLUMNS = [
    Column("module", "Module", "ids"),
    Column("name", "Name"),
    Column("kind", "Kind"),
    Column("steps", "Steps", "count"),
    Column("whole", "Whole in", "count", "The genomes in which every step was seen"),
    Column("present", "Present in", "share", WHEN_PRESENT),
    Column("if_predicted", "With predicted steps", "share", "Where it would be present, if the predictions are right"),
]


def build(study: Study) -> Content | None:
    if "modules" not in study.tables:
        return None
    shares = module_shares(study)
    rows = shares.modules.assign(
        present=shares.present.mean(axis=0), if_predicted=shares.present_if_predicted.mean(axis=0)
    )
    rows = rows[rows["mean_share"] > 0].sort_values(["whole", "mean_share"], ascending=False)
    sentences = [_overview(study, shares), _core(shares), _processes(shares)]
    return Content(
        how=f"Each module of which a step was seen in some genome. {WHEN_PRESENT} Genes show what a genome may be "
        "able to do, and many enzymes serve several pathways. A step is also absent where the annotation did not look "
        "for its KOs.",
        findings=[Finding(" ".join(filter(None, sentences))), *_thin_annotation(study)],
        methods=[
            f"The steps of {counted(len(shares.modules), 'module')} were counted as present or absent in each "
            f"genome, from the modules' definitions and without optional KOs. {WHEN_PRESENT}"
        ],
        listings={"modules": Listing(rows[[column.key for column in _COLUMNS]], _COLUMNS, page_size=10)},
    )


def _overview(study: Study, shares: Shares) -> str:
    modules = counted(len(shares.modules), "module" if study.cohort.origin.simulated else "KEGG module")
    found = np.count_nonzero(shares.modules["whole"])
    if not found:
        return f"No genome has every step of any of {modules}."
    each = (shares.seen == 1).sum(axis=1)
    spread = f" (from {each.min():,} to {each.max():,})" if np.ptp(each) else ""
    return (
        f"Of {modules}, {found:,} {'is' if found == 1 else 'are'} whole in at least one genome, "
        f"and the median genome has {np.median(each):,g} whole{spread}."
    )


def _core(shares: Shares) -> str:
    """The longest are named, since a module of one or two steps says little."""
    core = shares.modules[shares.present.mean(axis=0) >= CORE].sort_values("steps", ascending=False, kind="stable")
    if core.empty:
        return ""
    names = [short_name("module", module, name) for module, name in core[["module", "name"]].to_numpy()[:_NAMED]]
    examples = f"{', such as' if len(core) > _NAMED else ':'} {joined(names)}"
    return f"At least {CORE:.0%} of the genomes have most steps of {counted(len(core), 'module')}{examples}."


def _processes(shares: Shares) -> str:
    whole = shares.modules.set_index("module")["whole"]
    found = [(name, whole[module]) for module, name in PROCESSES.items() if whole.get(module, 0)]
    if not found:
        return ""
    (first, count), *rest = sorted(found, key=lambda process: -process[1])
    listed = [f"{first} is whole in {counted(count, 'genome')}", *(f"{name} in {count:,}" for name, count in rest)]
    return f"Of the well-known processes, {joined(listed)}."


def _thin_annotation(study: Study) -> list[Finding]:
    """Some tools report only a selection of KOs, and the modules that need others then look absent."""
    cohort = study.cohort
    counts = cohort.ko_counts[cohort.completeness >= _NEARLY_COMPLETE]
    if cohort.origin.simulated or not len(counts) or np.median(counts) >= _FEW_KOS:
        return []
    text = (
        f"Even the nearly complete genomes have a median of only {counted(np.median(counts), 'KO')}. Unless they are "
        "reduced, the annotation covers only part of KEGG, and an absent module says little."
    )
    return [Finding(text, "caveat")]


SECTION = Section("modules", "What they can do", build, order=10, analysis="modules")
