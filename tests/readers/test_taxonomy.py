import pandas as pd
import pytest

from hypertaxa import InputError, read
from hypertaxa.lineages import parse_lineage
from hypertaxa.readers.sheets import match_names

ORGANISMS = ["007", "NA", "bin.1", "nan"]
LEVELS = "organism|name|phylum|genus\n007|Bond|P1|G1\nNA||P1|\nbin.1|One|P2|Unclassified\nnan|Nano|P2|G2\n"
CLASSES = {"phylum": ["P1", "P1", "P2", "P2"], "genus": ["G1", None, None, "G2"]}
LINEAGES = "007|p__P1;g__G1\nNA|p__P1; g__\nbin.1.fa|p__P2;g__uncultured\nnan|p__P2;g__G2\n".replace("|", "|d__B;")


@pytest.fixture
def classify(write):
    cohort = write("cohort.tsv", "organism\thyperedge\n" + "".join(f"{name}\ta b\n" for name in ORGANISMS))

    def classify(*tables, **options):
        paths = [write(f"taxonomy{n}.txt", table.replace("|", "\t")) for n, table in enumerate(tables)]
        return read(cohort, taxonomy=paths, **options)

    classify.cohort = cohort
    return classify


def classes(cohort):
    return cohort.taxonomy.to_dict("list")


@pytest.mark.parametrize(
    "table",
    [
        LEVELS,
        LEVELS.replace("|", ","),
        "\ufeff" + LEVELS.replace("|", ";").replace("\n", "\r\n") + ";;;\r\n",
        "Genomes of May\nSample:|lake\n\n" + LEVELS.replace("phylum|genus", " Phylum|GENUS "),
        LEVELS.replace("Bond", '"James\nBond"').replace("P1|\n", "P1\n"),
        LEVELS.replace("organism|", "|"),
        LEVELS.replace("organism|", ""),
        LEVELS.replace("NA||P1", "NA||p1.").replace("P2|G2", "p__P2|g__G2"),
        "\n".join("|".join(line.split("|")[::-1]) for line in LEVELS.splitlines()),
    ],
)
def test_level_columns(classify, table):
    cohort = classify(table)
    assert list(classes(cohort).items()) == list(CLASSES.items())
    assert cohort.names["nan"] == "Nano"


@pytest.mark.parametrize("header", ["user_genome|classification\n", "Feature ID|Taxon\n#q2:types|categorical\n", ""])
@pytest.mark.parametrize("separator", ["|", ","])
def test_lineage_strings(classify, header, separator):
    assert classes(classify((header + LINEAGES).replace("|", separator))) == {"domain": ["B"] * 4} | CLASSES


def test_lineages_without_prefixes_go_by_position_and_epithets_get_their_genus(classify):
    cohort = classify("id|taxonomy\n007|Bacteria;P1;;O1\nnan|k__Bacteria; g__Vibrio; s__alba\n")
    assert cohort.taxonomy.loc["007"].dropna().to_dict() == {"domain": "Bacteria", "phylum": "P1", "order": "O1"}
    assert cohort.taxonomy.loc["nan", "species"] == "Vibrio alba"


@pytest.mark.parametrize(
    ("lineage", "expected"),
    [
        ("Bacteria;Terrabacteria group;Firmicutes;Bacilli", "domain=Bacteria phylum=Firmicutes class=Bacilli"),
        (
            "Bacteria;Terrabacteria group;Cyanobacteriota;Nostocales;Nostocaceae;Nostoc",
            "domain=Bacteria phylum=Cyanobacteriota order=Nostocales family=Nostocaceae",
        ),
        ("Eukaryota;Opisthokonta;Fungi;Dikarya", "domain=Eukaryota"),
        ("Bacillota;Bacilli;Bacillales", "phylum=Bacillota order=Bacillales"),
        (
            "Bacteria;P;C;SAR11 clade;F;NS5 marine group",
            "domain=Bacteria phylum=P class=C order=SAR11 clade family=F genus=NS5 marine group",
        ),
        ("d__Archaea;x__TACK group;p__P1", "domain=Archaea phylum=P1"),
        (
            "Archaea;Euryarchaeota;Stenosarchaea group;Halobacteria",
            "domain=Archaea phylum=Euryarchaeota class=Halobacteria",
        ),
        ("Bacteria;Pseudomonadota;Gammaproteobacteria;Sedimenticola", "domain=Bacteria phylum=Pseudomonadota"),
        ("1;131567;2", ""),
        ("Firmicutes;Bacilli", ""),
        ("Bacteria;Proteobacteria;Escherichia coli", "domain=Bacteria"),
        ("Bacteria;environmental samples", "domain=Bacteria"),
        (
            "Bacteria;P;C;O;Rhizobiaceae;Rhizobium/Agrobacterium group;Rhizobium",
            "domain=Bacteria phylum=P class=C order=O family=Rhizobiaceae genus=Rhizobium",
        ),
    ],
)
def test_a_rank_is_given_only_where_it_is_certain(lineage, expected):
    assert " ".join(f"{rank}={name}" for rank, name in parse_lineage(lineage)[0].items()) == expected


def test_of_several_lineages_the_user_chooses(classify):
    table = "bin|old|new\n007|d__B;p__Firmicutes|d__B;p__Bacillota\n"
    with pytest.raises(InputError, match="--column lineage=old"):
        classify(table)
    assert classify(table, columns={"lineage": "new"}).taxonomy.phylum["007"] == "Bacillota"


def test_several_summaries_and_those_without_a_lineage(classify):
    header = "user_genome|classification|pplacer_taxonomy|msa_percent\n"
    bacteria = header + "007|d__Bacteria;p__P1|d__X|9.5\nNA|Unclassified Bacteria|N/A|N/A\nbin.9|d__Bacteria|N/A|1.5\n"
    cohort = classify(bacteria, header + "bin.1|d__Archaea;p__|d__X|80.1\n")
    assert classes(cohort) == {"domain": ["Bacteria", None, "Archaea", None], "phylum": ["P1", None, None, None]}
    assert cohort.origin.notes == (
        "In the taxonomy, but not among the inputs: bin.9.",
        "Without a lineage, so clustered but not scored: NA, nan.",
    )


def test_any_column_can_be_a_level(classify):
    summary, metadata = "user_genome|classification\n" + LINEAGES, "bin|Habitat|pH\n007|soil|6.5\nNA|None|7\n"
    assert list(classify(summary, metadata).taxonomy) == ["domain", "phylum", "genus", "Habitat"]
    chosen = classify(summary, metadata, levels="habitat, Phylum")
    assert classes(chosen) == {"Habitat": ["soil", "None", None, None], "phylum": CLASSES["phylum"]}
    assert classes(classify(metadata, levels=["pH"])) == {"pH": ["6.5", "7", None, None]}
    with pytest.raises(InputError, match=r"no column depth.*There are domain, phylum, genus.*Habitat, pH"):
        classify(summary, metadata, levels=["depth"])


def test_the_column_that_names_the_inputs_is_found(classify):
    assert classes(classify("organism|run|genus\nE. coli|007|G1\nE. coli|nan|G2\n", levels="genus")) == {
        "genus": CLASSES["genus"]
    }


def test_a_frame_or_parquet_is_a_taxonomy_too(classify, tmp_path):
    frame = pd.DataFrame(CLASSES, index=ORGANISMS)
    frame.to_parquet(tmp_path / "t.parquet")
    for taxonomy in (frame, tmp_path / "t.parquet"):
        assert classes(read(classify.cohort, taxonomy=taxonomy)) == CLASSES


def test_names_match_loosely_only_where_one_pairing_fits():
    pairs = {
        "bin.1": "bin.1",
        "bin_1": "bin_1",
        "bin.2.fa": "bin.2",
        "Bin-3": "bin.3_user_ko",
        "RS_GCF_000005845.2": "GCF_000005845.2_ASM584v2_genomic",
    }
    assert match_names([*pairs, "bin.4", "bin.11", "7"], [*pairs.values(), "bin_4", "bin-4", "bin.1.1", "007"]) == pairs


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "it is empty"),
        ("organism|genus\n", "line 1: there is no row below"),
        ("organism|genus\nx|G\n", "no row names any of the organisms. The table has x, and the inputs have 007"),
        ("organism|genus\n|G\n", "The table has no names, and"),
        ("organism\n007\n", "it gives no organism a class"),
        ("007|P1\nnan|P2\n", "line 1: the table has no header"),
        ("organism|genus\n007|A\n007|B\n", "line 3: 007 is in B at level genus, but was in A"),
        ("organism|genus\n007|A\nnan|B|C\n", "line 3: this row has more cells"),
        ('organism|genus\n007|"A\nnan|B\n', "line 2: a quotation mark is not closed"),
        ("organism|genus|Genus\n007|A|B\n", "several columns are named genus"),
        ("organism|all\n007|A\n", "may not be called all"),
    ],
)
def test_a_bad_taxonomy_gets_one_message(classify, table, message):
    with pytest.raises(InputError, match=f"taxonomy0.txt.*{message}"):
        classify(table)
