"""A file that pools genomes gets a note that names the remedy, and a single genome gets none."""

import pytest

from hypertaxa import read
from hypertaxa.readers.formats import read_file
from hypertaxa.readers.pooling import MARKERS
from tests.readers.test_annotations import EGGNOG_COLUMNS, eggnog_row

KOS = [f"K{number:05d}" for number in sorted(MARKERS)[:20]]
LAYOUTS = {
    "koala": ("", lambda gene, ko: f"{gene}\t{ko}\n"),
    "table": ("gene,KO\n", lambda gene, ko: f"{gene},{ko}\n"),
    "kofamscan": ("", lambda gene, ko: f"* {gene} {ko} 9.0 99.0 0 x\n  {gene}b {ko} 9.0 1.0 0.1 x\n"),
    "gff3": ("##gff-version 3\n", lambda gene, ko: f"c\tx\tCDS\t1\t9\t.\t+\t0\tID={gene};ko={ko}\n"),
    "eggnog": (EGGNOG_COLUMNS.replace("|", "\t"), lambda gene, ko: eggnog_row(gene, f"ko:{ko}").replace("|", "\t")),
}


def annotation(layout, hits):
    header, row = LAYOUTS[layout]
    return header + "".join(row(gene, ko) for gene, ko in hits)


def hits_of(pattern, genomes=("1", "2", "10")):
    return [(pattern.format(genome=genome, gene=gene), ko) for genome in genomes for gene, ko in enumerate(KOS)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("pattern", "separator", "name"),
    [
        ("bin.{genome}_k141_{gene}_1", "_", "bin.{}"),
        ("Bin_{genome}_scaffold_{gene}_1", "scaffold", "Bin_{}"),
        ("MAG_{genome}_k141_{gene}_1", "k141_", "MAG_{}"),
        ("GCF_0{genome}.1__c{gene}_1", "__", "GCF_0{}.1"),
    ],
)
def test_the_note_gives_the_separator_that_splits_the_pool(write, layout, pattern, separator, name):
    path = write("pool.txt", annotation(layout, hits_of(pattern)))
    (note,) = read_file(path).notes
    assert "3.0 times" in note
    assert f"Give --gene-separator {separator} to read it as " in note
    split = read(path, gene_separator=separator)
    assert set(split.organisms) == {name.format(genome) for genome in ("1", "2", "10")}
    assert not any("several" in note for note in split.origin.notes)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_contigs_are_not_offered_as_genomes(write, layout):
    path = write("pool.txt", annotation(layout, hits_of("c{genome}x{gene}_1")))
    (note,) = read_file(path).notes
    assert "a metagenome or a contaminated bin" in note


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "hits",
    [
        [(f"contig{gene % 3}_{gene}", ko) for gene, ko in enumerate(KOS)],
        [(f"contig{gene % 3}_{gene}", ko) for gene, ko in enumerate(KOS + KOS[:4])],
        [(f"contig{gene % 3}_{gene}", ko) for gene, ko in enumerate(KOS)] * 2,
        [(f"contig{gene % 3}_{gene}", ko) for gene, ko in enumerate(KOS + ["K00001", "K00003"] * 30)],
        [(f"contig{gene % 3}_{3 * gene + piece}", ko) for gene, ko in enumerate(KOS) for piece in range(3)],
    ],
    ids=["contigs", "some contamination", "rows twice", "paralogues", "frameshifts"],
)
def test_one_genome_raises_no_alarm(write, layout, hits):
    assert not read_file(write("x.txt", annotation(layout, hits))).notes


def test_a_ko_that_is_listed_under_several_pathways_is_one_gene(write):
    rows = "".join(f"{pathway},{ko}\n" for pathway in ("a", "b", "c") for ko in KOS)
    assert not read_file(write("x.csv", f"pathway,KO\n{rows}")).notes


def test_real_files(shared_data):
    folder = shared_data / "user"
    separators = {
        "koala/multi_NORP_subset.txt": "_",
        "koala/multi_PET_ghostkoala.txt": "_",
        "kofamscan/detail_rbims_bins.txt": "scaffold",
    }
    for name, separator in separators.items():
        assert f"--gene-separator {separator} to read" in read_file(folder / name).notes[0]
    for path in [*folder.glob("eggnog/*"), *folder.glob("koala/*user_ko.txt")]:
        assert not read_file(path).notes
