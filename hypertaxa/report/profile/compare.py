"""Any two organisms, side by side. compare.js does in the page what `hypertaxa.compare` does."""

from hypertaxa.report.profile.genes import packed_genes
from hypertaxa.report.profile.phrases import feature_noun, member_noun
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import capitalised, counted


def build(study: Study) -> Content:
    cohort = study.cohort
    genes = packed_genes(study)
    noun = member_noun(cohort)
    how = f"What each of two {noun}s has that the other lacks. Only what was seen counts."
    if len(genes["held"]) < len(cohort):
        how += (
            f" To stay small, this page holds {counted(len(genes['held']), noun)} of the {len(cohort):,}: your own, "
            "those that it names, and a random sample. `hypertaxa.compare` takes any two."
        )
    return Content(
        how,
        variables={
            "noun": capitalised(noun),
            "has_modules": "modules" in study.tables,
            "feature": capitalised(feature_noun(cohort)),
        },
        data={"genes": genes, "opening": [cohort.organisms[row] for row in genes["held"][:2]]},
    )


SECTION = Section("compare", "Compare two", build, order=70)
