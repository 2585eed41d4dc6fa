"""What changed since the study that was published before."""

from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study


def build(study: Study) -> Content | None:
    if "change_summary" not in study.tables:
        return None
    moved = study.tables["moved_organisms"]
    listings = {
        "changed_organisms": _organisms(study),
        "changed_scores": _scores(study),
        "moved_organisms": Listing(
            moved[moved["method"].isin(study.featured)],
            [
                Column("organism", "Organism", "organism"),
                Column("class", "Its class"),
                Column("before", "Cluster before", "count"),
                Column("before_class", "Mostly"),
                Column("after", "Cluster now", "count"),
                Column("after_class", "Now mostly"),
            ],
            {"method": "method", "level": "clustered"},
            page_size=10,
            empty="No organism moved.",
        ),
    }
    return Content(listings=listings, variables={"sentences": study.tables["change_summary"]["sentence"].tolist()})


def _organisms(study: Study) -> Listing:
    columns = [
        Column("change", "Change"),
        Column("organism", "Organism"),  # As text, since one that was withdrawn is not in the cohort.
        Column("name", "Name"),
        Column("level", "Level"),
        Column("before", "Class before"),
        Column("after", "Class now"),
        Column("hyperedges", "Hyperedges", "count"),
    ]
    return Listing(study.tables["changed_organisms"], columns, page_size=10, empty="No organism changed.")


def _scores(study: Study) -> Listing:
    scores = study.tables["changed_scores"]
    columns = [
        Column("method", "Method", "method"),
        Column("level", "Level"),
        Column("score", "Score"),
        Column("before", "Before", "number"),
        Column("after", "Now", "number"),
        Column("difference", "Difference", "number"),
    ]
    changed = scores[scores["difference"] != 0].dropna(how="all", subset=["before", "after"])
    # Homogeneity is what methods are ranked by.
    order = changed.assign(minor=changed["score"] != "homogeneity", size=-changed["difference"].abs())
    rows = changed.loc[order.sort_values(["minor", "size"]).index]
    return Listing(rows, columns, page_size=10, empty="No score changed.")


SECTION = Section("changes", "What changed", build, "opening", order=20)
