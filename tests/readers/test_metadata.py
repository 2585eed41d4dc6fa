"""Metadata, genome quality and trees."""

import math

import numpy as np
import pandas as pd
import pytest

from hypertaxa import InputError, read
from hypertaxa.readers.metadata import as_numbers
from tests.readers.conftest import workbook

GENOMES = pd.DataFrame({"genome": ["bin.1", "bin.2", "bin.3"], "ko": "K00001"})
RULE = "-" * 60
PRINTED = f"""[INFO] Done.
{RULE}
  Bin Id   Marker lineage         Completeness   Contamination
{RULE}
  bin.1    k__Bacteria (UID203)   97.50          0.50
  bin.2    root (UID1)            60.00          7.00
{RULE}
"""


@pytest.fixture
def table(write):
    return lambda text, name="t.tsv": write(name, text.replace("|", "\t").replace(" / ", "\n") + "\n")


@pytest.mark.parametrize(
    "text",
    [
        "Bin Id|Marker lineage|Completeness|Contamination / bin.1|k__Bacteria (UID203)|97.5|0.5 / bin.2|root|60|7",
        PRINTED,
        "Name|Completeness|Contamination|Contig_N50 / bin.1|97.5|0.5|2000 / bin.2|60.0|7.0|900 / Total|157.5|7.5|2900",
        "genome,completeness,contamination / bin.1.fa,0.975,0.005 / bin.2.fa,0.6,0.07",
        "accession|checkm_completeness|checkm2_completeness|checkm2_contamination / bin.1|1|97.5|.5 / bin.2|2|60|7",
        "MAG;Completeness (%);Contamination (%) / bin.1;97,500;0,5 / bin.2;60;7 / bin.3;NA;",
        "MAG|Completeness|Contamination / bin.1|97.5%|0.5 % / bin.2|60%|7%",
    ],
    ids=["CheckM", "CheckM printed", "CheckM2", "dRep fractions", "GTDB", "decimal commas", "percent signs"],
)
def test_quality_is_recognised_and_given_in_percent(table, text):
    cohort = read(GENOMES, metadata=table(text))
    np.testing.assert_array_equal(cohort.completeness, [97.5, 60, np.nan])
    np.testing.assert_array_equal(cohort.metadata.contamination, [0.5, 7, np.nan])
    assert cohort.taxonomy.columns.empty


def test_low_contamination_is_no_fraction(table):
    cohort = read(GENOMES, metadata=table("bin|comp|Contamination / bin.1|99|0.5"), columns={"completeness": "comp"})
    assert cohort.metadata.loc["bin.1"].to_dict() == {"completeness": 99, "contamination": 0.5}


def test_poor_genomes_are_left_out_and_named(table):
    checkm = table("Name|Completeness|Contamination / bin.1|90|5 / bin.2|60|0")
    cohort = read(GENOMES, metadata=checkm, min_completeness=90)
    assert cohort.organisms == ("bin.1", "bin.3")
    assert cohort.origin.notes[-2:] == (
        "Left out, as their completeness is below 90%: bin.2.",
        "Kept, though their completeness is not known: bin.3.",
    )
    assert read(GENOMES, metadata=checkm, max_contamination=0).organisms == ("bin.2", "bin.3")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("bin|depth / bin.1|5", {"min_completeness": 50}, "needs each genome's completeness"),
        ("bin|completeness / bin.1|5", {"min_completeness": 0.9}, "in percent, such as 90"),
        ("bin|completeness / bin.1|5 / bin.2|6 / bin.3|7", {"min_completeness": 50}, "No genome passes"),
        ("bin|completeness / bin.1|5 / bin.2|high", {}, "line 3: 'high' is no completeness"),
        ("bin|completeness / bin.1|975", {}, "line 2: '975' is no completeness"),
        ("bin|depth / bin.1|5 / bin.1|6", {}, "line 3: bin.1 has a row already, with another depth"),
        ("bin|depth / other|5", {}, "no row names any of the organisms"),
    ],
)
def test_bad_metadata_get_one_message(table, text, options, message):
    with pytest.raises(InputError, match=message):
        read(GENOMES, metadata=table(text), **options)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("1|-2.5|1e3||NA", [1, -2.5, 1000, math.nan, math.nan]),
        ("−1.5|2", [-1.5, 2]),
        ("1,5|2,250", [1.5, 2.25]),
        ("1,234,567|2,250", [1_234_567, 2250]),
        ("1.200,5|3,25", [1200.5, 3.25]),
        ("1 200,5|3", [1200.5, 3]),
        ("1,234|2,250", None),
        ("136_1|101_1", None),
        ("007|008", None),
        ("inf|1", None),
        ("|NA", None),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_equal(as_numbers(cells.split("|")), numbers)


def test_tables_are_joined_and_nothing_is_lost(table):
    first = table("bin|Habitat|sample|depth / bin.1|Soil|10|5 / bin.2|soil|11|", "a.tsv")
    second = table("genome|habitat|depth / bin.3.fa|sea|7 / bin.1.fa||6", "b.tsv")
    metadata = read(GENOMES, metadata=[first, second]).metadata
    assert metadata.fillna(-1).to_dict("list") == {
        "Habitat": ["Soil", "Soil", "sea"],
        "sample": ["10", "11", -1],
        "depth": [5, -1, 7],
        "depth (b.tsv)": [6, -1, 7],
    }


def test_beside_ranks_the_other_columns_are_metadata_unless_asked_for(table):
    path = table("genome|phylum|water|date / bin.1|P1|cold|21/04/15 / bin.2|P2|cold|22/04/15")
    for cohort in (
        read(GENOMES, taxonomy=path),
        read(GENOMES, metadata=path),
        read(GENOMES, taxonomy=path, metadata=path),
    ):
        assert (list(cohort.taxonomy), list(cohort.metadata)) == (["phylum"], ["water", "date"])
    chosen = read(GENOMES, taxonomy=path, levels="water,phylum")
    assert (list(chosen.taxonomy), list(chosen.metadata)) == (["water", "phylum"], ["date"])


def test_without_ranks_measurements_and_dates_are_no_levels(table):
    path = table(
        "genome|water|cluster|taken|N50|pH / bin.1|cold|1|2015-04-21|900|6.5 / bin.2|cold|1|2015-04-21|900|6.5 / "
        "bin.3|warm|2|2015-05-01|70|7"
    )
    cohort = read(GENOMES, taxonomy=path)
    assert (list(cohort.taxonomy), list(cohort.metadata)) == (["water", "cluster"], ["taken", "N50", "pH"])


def test_counts_and_measurements_with_units_are_no_levels(table):
    path = table(
        "Bin Id|# markers|0|depth|salt|when|Completeness / bin.1|104|1|5 m|<0.1|Apr-2015|9 / "
        "bin.2|104|1|5 m|3.5|Apr-2015|9 / bin.3|58|2|20 m|3.5|May-2015|9"
    )
    cohort = read(GENOMES, taxonomy=path)
    assert cohort.taxonomy.columns.empty
    assert cohort.origin.notes == ("salt is read as categories, since '<0.1' is no plain number.",)


def test_a_taxonomy_may_not_give_a_genome_two_completenesses(table):
    with pytest.raises(InputError, match="has a row already, with another completeness"):
        read(GENOMES, taxonomy=table("bin|phylum|completeness / bin.1|A|90 / bin.1|A|20"))


def test_gtdbtks_closest_reference_is_not_taken_for_the_genome(table):
    with pytest.raises(InputError, match="no row names any"):
        read(GENOMES, taxonomy=table("user_genome|classification|closest / x|d__Bacteria;p__A|bin.1"))


def test_an_accession_matches_its_own_kind_first(table):
    genomes = pd.DataFrame({"genome": ["GCF_000000001.1_ASM1v1"], "ko": "K00001"})
    path = table("accession|source / GB_GCA_000000001.1|GenBank / RS_GCF_000000001.1|RefSeq")
    assert read(genomes, metadata=path).metadata.source.tolist() == ["RefSeq"]


def test_a_workbooks_sheets_that_name_genomes_are_read(write):
    path = write("m.xlsx", workbook(about=[["Made in May"]], bins=[["bin", "depth"], ["bin.2", 5]]))
    np.testing.assert_array_equal(read(GENOMES, metadata=path).metadata.depth, [np.nan, 5, np.nan])


@pytest.mark.parametrize(
    "newick",
    [
        "((bin.1:1,other:5):1,bin.2:3);",
        "((bin.1:1,RS_GCF_000005845.2:5)'100.0:p__P1; c__C1':1,'bin.2':3)d__Bacteria;\n",
        "\ufeff[&R] ((bin_1:1e0,x:5)98.2/100:1[&a=1],\r\nbin.2.fa:3);",
    ],
    ids=["plain", "GTDB-Tk", "IQ-TREE"],
)
def test_a_tree_is_pruned_to_the_cohort(write, newick):
    cohort = read(GENOMES, tree=write("t.nwk", newick))
    assert (cohort.tree.labels, cohort.tree.parents.tolist()) == (("", "bin.1", "bin.2"), [-1, 0, 0])
    assert cohort.tree.lengths.tolist() == [0, 2, 3]
    assert cohort.origin.notes[-1] == "Not in the tree: bin.3."


def test_a_tree_may_be_deeper_than_pythons_calls(write):
    newick = "(" * 5000 + "bin.1" + "".join(f",t{tip})" for tip in range(4999)) + ",bin.2);"
    assert read(GENOMES, tree=write("t.nwk", newick)).tree.lengths.tolist() == [0, 5000, 1]


@pytest.mark.parametrize(
    ("newick", "message"),
    [
        ("((bin.1:1,bin.2:1", "cannot be read"),
        ("#NEXUS\nbegin trees;", "not Newick"),
        ("(a,b);", "no tip names any of the organisms"),
        ("(bin.1,bin.1);", "several tips are named bin.1"),
        ("(bin.1,bin.2);\n(bin.2,bin.3);\n", "holds 2 trees"),
    ],
)
def test_a_bad_tree_gets_one_message(write, newick, message):
    with pytest.raises(InputError, match=message):
        read(GENOMES, tree=write("t.nwk", newick))
