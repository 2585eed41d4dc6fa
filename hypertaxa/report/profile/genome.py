"""One genome: its modules step by step, and the genes that its assembly probably lacks."""

import numpy as np

from hypertaxa.analysis.variables import may_be_drafts
from hypertaxa.glossary import HOW_TO_GET
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import counted


def build(study: Study) -> Content | None:
    if "missing" not in study.tables:
        return None
    cohort = study.cohort
    completeness = study.tables["completeness"]
    is_estimated = (completeness["source"] == "estimated").to_numpy()
    findings = [Finding(_predictions(study, is_estimated), "caveat")]
    if not len(cohort.glossary.modules) and not cohort.covered_kos:
        findings.insert(0, Finding(f"What the genomes can do is not shown, and genes have only ids. {HOW_TO_GET}"))
    groups = study.tables.get("group_summary")
    return Content(
        how="Seen KOs are in the genome's annotation. Predicted ones are not: similar genomes have them, and this one "
        "is incomplete enough to have lost them. Do not report a prediction as a gene of the genome.",
        findings=findings,
        methods=[
            "KOs that an incomplete genome probably lacks were predicted from the other genomes, and are marked as "
            "predictions wherever they are shown."
        ],
        variables={"has_modules": "modules" in study.tables},
        data={
            "opening": cohort.organisms[0] if groups is None else groups["typical"].iloc[0],
            "completeness": completeness["completeness"].to_numpy(float),
            "isEstimated": is_estimated,
        },
    )


def _predictions(study: Study, is_estimated: np.ndarray) -> str:
    """Of the user's own genomes: KEGG's are finished."""
    is_draft = may_be_drafts(study.cohort)
    if not is_draft.any():
        return "KEGG's genomes are finished, so a KO that is predicted for one is more likely a real loss than a gap."
    is_estimated = is_estimated & is_draft
    missing = study.tables["missing"]
    missing = missing[missing["organism"].isin(study.cohort.taxonomy.index[is_draft])]
    sentence = "No gene is predicted to be missing from an assembly."
    if len(missing):
        sentence = (
            f"In {counted(missing['organism'].nunique(), 'genome')}, {counted(len(missing), 'KO')} in all "
            f"{'is' if len(missing) == 1 else 'are'} predicted to be missing from the assembly. Predictions are never "
            "counted as seen."
        )
    if is_estimated.any():
        sentence += (
            f" The completeness of {counted(is_estimated.sum(), 'genome')} was estimated from similar genomes, so "
            "real losses may pass for gaps. Give CheckM's values with `--metadata`."
        )
    return sentence


SECTION = Section("genome", "One genome", build, order=60, analysis="missing")
