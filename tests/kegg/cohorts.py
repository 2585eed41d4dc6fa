from hypertaxa import Cohort
from storage.snapshots.naming import with_names


def kos_of(cohort):
    rows = cohort.ko_membership.tolil().rows
    return {code: {cohort.kos[column] for column in row} for code, row in zip(cohort.organisms, rows, strict=True)}


def workspace_glossary():
    """The glossary that the workspace gives to a user's genomes."""
    return with_names(Cohort.from_kos({"genome": ["K00001"]})).glossary
