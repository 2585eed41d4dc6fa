"""Real files of each kind, against their expected values."""

import csv
from collections import defaultdict

import numpy as np
import pytest

from hypertaxa import read
from hypertaxa.readers.details import read_details
from hypertaxa.readers.formats import read_file, read_map
from hypertaxa.readers.inventory import take_inventory
from hypertaxa.readers.layout import Hints
from hypertaxa.readers.options import ReadOptions

SEPARATORS = {"genomes_by_prefix_before_scaffold": "scaffold", "genomes_by_prefix_before_underscore": "_"}


@pytest.fixture(scope="module")
def expected(shared_data):
    values = defaultdict(dict)
    with (shared_data / "user/expected.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            values[shared_data / "user" / row["file"]][row["what"]] = int(row["value"])
    return values


def test_genomes_and_models(expected):
    checked = 0
    for path, values in expected.items():
        if "distinct_phyla" in values:
            continue
        split = next((key for key in SEPARATORS if key in values), "genomes")
        reading = read_file(path, Hints(gene_separator=SEPARATORS.get(split)))
        rows, _ = take_inventory([reading], [], None)
        found = {
            split: len(rows),
            "distinct_kos": len(np.unique(reading.columns)),
            "genome_ko_pairs": sum(row.kos or 0 for row in rows),
            "genomes_with_no_ko": sum(row.kos == 0 for row in rows),
            "non_boundary_non_biomass_reactions": rows[0].reactions,
            "nonempty_edges": rows[0].reactions,
            "distinct_hyperedges": rows[0].hyperedges,
            "nodes_in_incidences": rows[0].compounds,
        } | {f"distinct_kos_of:{row.organism}": row.kos for row in rows}
        keys = found.keys() & values.keys()
        assert keys, path
        assert {key: found[key] for key in keys} == {key: values[key] for key in keys}, path
        checked += 1
    assert checked >= 50


def test_gtdbtk_summaries(expected):
    summaries = [path for path in expected if path.parent.name == "gtdbtk"]
    assert summaries
    for path in summaries:
        organisms = [line.split("\t")[0] for line in path.read_text().splitlines()[1:]]
        taxonomy = read_details(organisms, ReadOptions(taxonomy=path))
        phyla, genera, species = (taxonomy.classes.get(level, {}) for level in ("phylum", "genus", "species"))
        assert expected[path] == {
            "genomes": len(organisms),
            "unclassified_rows": len(taxonomy.unplaced(organisms)),
            "distinct_phyla": len(set(phyla.values())),
            "distinct_genera": len(set(genera.values())),
            "genomes_with_genus": len(genera),
            "genomes_with_species": len(species),
        }


def test_the_archaeal_cohort(shared_data):
    folder = shared_data / "user/picrust2"
    kegg_map = read_map(shared_data / "kegg/kgml/ko01100_2022-03-17.xml.gz")
    assert (len(kegg_map.kos), len(kegg_map.annotations)) == (4189, 3377)
    matrix = folder / "archaea_reference_ko.txt.gz"
    cohort = read(matrix, taxonomy=folder / "archaea_reference_metadata.csv.gz", kegg_map=kegg_map)
    assert (len(cohort), len(cohort.hyperedges), cohort.membership.nnz) == (1002, 1955, 486_789)
    assert cohort.taxonomy[["phylum", "genus"]].nunique().tolist() == [12, 373]
    rows, _ = take_inventory([read_file(matrix)], [], kegg_map)
    assert [row.hyperedges for row in rows] == cohort.hyperedge_counts.tolist()


def test_bakta_dram2_and_checkm2(shared_data):
    folder = shared_data / "user"
    assert read(folder / "bakta/assembly.tsv").ko_counts.tolist() == [15]
    assert read(folder / "dram/dram2_raw-annotations.tsv.gz").ko_counts.tolist() == [581]
    bins = ["MEGAHIT-MetaBAT2Refined-test_minigut.1", "MEGAHIT-MetaBAT2Refined-test_minigut.2"]
    details = read_details(bins, ReadOptions(taxonomy=folder / "checkm/checkm2_quality_report.tsv"))
    assert not details.classes
    assert (details.metadata["completeness"], details.metadata["Contig_N50"]) == ([16.25, 18.33], [23272, 7052])


def test_cohorts_of_kos(shared_data):
    fox, ocean = (shared_data / "cohorts" / name for name in ("fox", "ocean"))
    cohort = read(fox / "kos.parquet", metadata=fox / "metadata.tsv", tree=fox / "tree.nwk")
    assert (len(cohort), len(cohort.tree.organisms), cohort.completeness[0]) == (143, 143, 97.97)
    cohort = read(ocean / "kos.parquet", taxonomy=ocean / "metadata.tsv")
    assert (len(cohort), len(cohort.kos), len(cohort.taxonomy.columns)) == (1008, 1192, 7)
    assert list(cohort.metadata.select_dtypes(object)) == ["drep_cluster", "watermass", "sample", "date"]


def test_kegg_files(shared_data):
    folder = shared_data / "kegg"
    cohort = read(folder / "cohort.parquet", taxonomy=folder / "taxonomy.tsv")
    assert (len(cohort), len(cohort.hyperedges), len(cohort.compounds)) == (5121, 2709, 2444)
    assert cohort.membership.nnz == 3_300_845
    few = read([folder / "authors_demo.pkl", *folder.glob("kgml/[eh]*")])
    sizes = {"aue": 644, "eco": 944, "hsa": 1155, "marf": 709, "mov": 72, "phis": 496, "sfv": 902}
    assert dict(zip(few.organisms, few.hyperedge_counts, strict=True)) == sizes


def test_two_releases_of_a_model_agree_as_sbml_and_as_json(shared_data):
    both = read([shared_data / "user/sbml/bigg_iJO1366.xml.gz", shared_data / "user/cobra_json/iJO1366.json"])
    assert (both.membership.sum(axis=0) == 2).sum() > 0.95 * both.hyperedge_counts.max()
