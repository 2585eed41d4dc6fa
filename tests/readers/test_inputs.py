"""Folders, names, stored cohorts, and `inspect`."""

import hashlib
import subprocess
import sys

import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

from flows.cli import app
from hypertaxa import InputError, read
from hypertaxa.kegg.content import Content
from hypertaxa.kegg.reference_map import parse_kgml
from hypertaxa.readers import folders
from hypertaxa.readers.files import genome_name
from hypertaxa.readers.options import ReadOptions
from storage.snapshots import archive, catalogue
from storage.sources import input_hashes
from tests.readers.conftest import ELEMENTS, kgml, kos_by_genome

RUN = "import sys; from flows.cli import app; app(sys.argv[1:], standalone_mode=False); "
SUMMARY = "user_genome\tclassification\nbin.1\td__Bacteria;p__P1\nbin.2\td__Bacteria;p__P2\n"


@pytest.fixture
def folder(write):
    write("genomes/more/bin.2.ko.txt.gz", "g1\tK00003\n")
    return write("genomes/bin.1.txt", "K00001\nK00002\nK09999\n").parent


@pytest.fixture
def stored_kegg():
    ko_sets = csr_array([[True, False, False, False, False], [False, False, True, False, True]])
    lineages = {"eco": ("A", None, None, None), "nan": ("B", None, None, None)}
    content = Content(parse_kgml(kgml().encode(), "map"), ("eco", "nan"), ko_sets, lineages=lineages)
    snapshot = archive.store_kegg(content, {"kind": "kegg"})
    catalogue.point("kegg", snapshot)
    return snapshot


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("bin.1.emapper.annotations.gz", "bin.1"),
        ("bin.10.faa.kofam.TSV", "bin.10"),
        ("GCF_000005845.2.xml", "GCF_000005845.2"),
        ("Nostoc sp. 7120", "Nostoc sp. 7120"),
        ("annotations.tsv", "annotations"),
        ("cafe\u0301.txt", "café"),
    ],
)
def test_a_genome_is_named_after_its_file(file, name):
    assert genome_name(file) == name


def test_a_folder_may_hold_other_things(write, folder):
    for name in ("README.txt", "bin.1.faa", "bin.1.emapper.hits", ".DS_Store", "out/work/hypertaxa.json", "out/x.txt"):
        write(f"genomes/{name}", "not a genome")
    write("genomes/checkm.csv", "Bin Id,Completeness\nbin.1,99.5\n")
    write("genomes/old taxonomy.txt", SUMMARY)
    cohort = read(folder, taxonomy=write("genomes/gtdb.txt", SUMMARY), kegg_map=write("genomes/map.xml", kgml()))
    assert cohort.taxonomy.phylum.to_dict() == {"bin.1": "P1", "bin.2": "P2"}
    side_files, share = cohort.origin.notes
    assert side_files.endswith("known format: genomes/checkm.csv, genomes/old taxonomy.txt.")
    assert share.startswith("Of the 4 distinct KOs in the files, 3 lie on KEGG's map: 75%")


def test_a_damaged_file_among_genomes_stops_the_run(write, folder, small_map):
    write("genomes/bin.3.txt", "Segmentation fault\n")
    with pytest.raises(InputError, match=r"bin\.3\.txt, line 1: 'Segmentation fault'"):
        read(folder, kegg_map=small_map)


@pytest.mark.parametrize("content", ["", "K09999\n", "g1\ng2\n", "#query\tseed_ortholog\tKEGG_ko\n"])
def test_a_genome_without_hyperedges_is_named_and_stops_the_run(write, folder, small_map, content):
    path = write("genomes/bin.3.txt", content)
    with pytest.raises(InputError, match=r"no hyperedge: bin\.3\..*--skip-empty"):
        read(folder, kegg_map=small_map)
    cohort = read(folder, kegg_map=small_map, skip_empty=True)
    assert cohort.organisms == ("bin.1", "bin.2")
    assert cohort.origin.notes[-1] == "Left out, as they have no hyperedge: bin.3."
    with pytest.raises(InputError, match=r"bin\.3"):
        read(path, kegg_map=small_map, skip_empty=True)


def test_two_inputs_with_one_name_are_an_error(write, folder, small_map):
    with pytest.raises(InputError, match=r"same name: bin\.1 \(.*bin\.1\.txt, .*m\.tsv\)"):
        read([folder, write("m.tsv", "KO\tbin.1\tbin.5\nK00001\t1\t1\n")], kegg_map=small_map)


def test_a_tools_own_file_name_gives_way_to_the_folder(write, small_map):
    paths = [write(f"koala/{name}/user_ko.txt", "g\tK00001\n") for name in ("b", "a")]
    assert read(paths, kegg_map=small_map).organisms == ("a", "b")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/kofam/out.tsv": "K00001", "b/kofam/out.tsv": "K00001"}, {"a": {1}, "b": {1}}),
        ({"a.txt": "K00001", "a.csv": "K00001\nK00002", "b.txt": "K00001"}, {"a": {1, 2}, "b": {1}}),
        ({"a.txt": "K00001", "run_summary.txt": "Genomes annotated: 1"}, {"a": {1}}),
        ({"a.txt": "K00001", "backup/a.txt": "K00001"}, {"a": {1}}),
        ({"all.tsv": "bin\tko\na\tK00001\nb\tK00002", "work/a/part.tsv": "bin\tko\na\tK00001"}, {"a": {1}, "b": {2}}),
        ({"a.tsv": "K00001", "a.gbff": "LOCUS    c1", "a.txt": "Sequence(s):", "stats.tsv": "a\t4"}, {"a": {1}}),
    ],
)
def test_each_genome_of_a_folder_is_read_once(write, tmp_path, files, expected):
    for name, text in files.items():
        write(f"out/{name}", text)
    cohort = read(tmp_path / "out")
    assert kos_by_genome(cohort) == expected
    assert cohort.origin.notes
    assert str(tmp_path) not in str(cohort.origin)


def test_two_files_that_disagree_on_a_genome_are_an_error(write):
    write("out/a.kofam.txt", "K00001")
    with pytest.raises(InputError, match="same name: a"):
        read(write("out/a.koala.txt", "K00002").parent)


def test_a_mix_of_tools_is_kept_as_metadata(write):
    cohort = read([write("a.txt", "g1\tK00001\n"), write("b.tsv", "query\tseed_ortholog\tKEGG_ko\ng1\ts\tK00001\n")])
    assert cohort.metadata.annotation_tool.tolist() == ["koala", "eggnog"]


def test_workers_read_what_one_process_reads(write, folder, small_map, monkeypatch):
    write("genomes/bin.4.txt", "K00005\n")
    alone = read(folder, kegg_map=small_map)
    monkeypatch.setattr(folders, "_SECONDS_ALONE", 0)
    assert read(folder, kegg_map=small_map).digest == alone.digest
    write("genomes/bin.3.txt", "K00001\nK3\n")
    with pytest.raises(InputError, match=r"bin\.3\.txt, line 2"):
        read(folder, kegg_map=small_map)


def test_missing_things_are_named(write, folder, tmp_path):
    with pytest.raises(InputError, match=r"refresh --map-only.*--map"):
        read([folder, write("long.tsv", "organism\thyperedge\na\tcpd:C00001 cpd:C00002\n")])
    with pytest.raises(InputError, match="needs a reference map"):
        read(folder, kegg_map=write("eco.xml", kgml(name="eco01100")))
    with pytest.raises(InputError, match="nowhere: No such file"):
        read(tmp_path / "nowhere")
    with pytest.raises(InputError, match="sequences need annotating"):
        read(write("fasta/a.fna", ">a\nACGT\n").parent)
    with pytest.raises(InputError, match="Give it with --taxonomy"):
        read([folder, write("gtdb.tsv", SUMMARY)])


def test_own_genomes_join_kegg_through_its_map(write, folder, stored_kegg):
    other_map = write("other.xml", kgml(ELEMENTS[::-1][:2]))
    cohort = read(["kegg", str(folder)], taxonomy=[str(write("gtdb.tsv", SUMMARY))], kegg_map=other_map)
    assert cohort.organisms == ("bin.1", "bin.2", "eco", "nan")
    assert cohort.origin.marked == ("bin.1", "bin.2")
    assert cohort.origin.snapshot == stored_kegg
    assert cohort.hyperedges_of("bin.1") == cohort.hyperedges_of("eco")
    assert cohort.taxonomy.C1.tolist() == [None, None, "A", "B"]
    assert cohort.taxonomy.phylum.tolist() == ["P1", "P2", None, None]
    assert "--map was not used" in cohort.origin.notes[0]
    assert read([str(folder)]).hyperedge_counts.tolist() == [1, 2]
    assert read([str(folder)], kegg_map=other_map, skip_empty=True).organisms == ("bin.2",)


def test_kos_and_metadata_are_joined_with_keggs(write, folder, stored_kegg):
    cohort = read(["kegg", folder], metadata=write("checkm.tsv", "Name\tCompleteness\nbin.1\t80\nbin.2\t60\n"))
    assert cohort.kos_of("bin.1") == ["K00001", "K00002", "K09999"]
    assert cohort.kos_of("nan") == ["K00003", "K00005"]
    assert cohort.on_covered_kos().kos_of("bin.1") == ["K00001", "K00002"]
    assert cohort.metadata.completeness.dropna().to_dict() == {"bin.1": 80, "bin.2": 60}
    assert read("kegg").organisms == ("eco", "nan")


def test_a_map_in_the_workspace_never_stops_what_read_without_it(write, folder, request):
    write("genomes/bin.3.txt", "K09999\n")
    without = read(folder)
    assert (without.has_kos, without.has_hyperedges) == (True, False)
    request.getfixturevalue("stored_kegg")
    cohort = read(folder)
    assert (cohort.ko_digest, cohort.hyperedge_counts.tolist()) == (without.ko_digest, [1, 2, 0])
    assert cohort.origin.notes[-1].endswith("need --skip-empty: bin.3.")
    assert read(folder, skip_empty=True).organisms == ("bin.1", "bin.2")


def test_every_input_file_is_hashed(write, folder, small_map):
    taxonomies = [write("a/gtdb.tsv", SUMMARY), write("b/gtdb.tsv", SUMMARY)]
    hashes = input_hashes(["kegg", str(folder)], ReadOptions(taxonomy=taxonomies, kegg_map=small_map))
    assert list(hashes) == [
        "genomes/bin.1.txt",
        "genomes/more/bin.2.ko.txt.gz",
        "gtdb.tsv",
        "gtdb.tsv (2)",
        "ko01100.xml",
    ]
    assert hashes["ko01100.xml"] == hashlib.sha256(kgml().encode()).hexdigest()


def inspect(*arguments):
    result = CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)
    return [line.split("\t") for line in result.stdout.splitlines()], result.stderr


def test_inspect(write, folder, small_map):
    write("genomes/=1+1.txt", "K09999\n")
    rows, notes = inspect(folder, "--map", small_map, "--taxonomy", write("gtdb.tsv", SUMMARY), "--levels", "phylum")
    assert rows == [
        ["organism", "format", "kos", "reactions", "hyperedges", "compounds", "phylum"],
        ["'=1+1", "ko-list", "1", "0", "0", "0", ""],
        ["bin.1", "ko-list", "3", "2", "1", "2", "P1"],
        ["bin.2", "koala", "1", "2", "2", "4", "P2"],
    ]
    assert "no hyperedge, and stop a run unless --skip-empty: =1+1." in notes


def test_inspect_counts_kos_without_a_map_and_without_pandas(folder):
    code = RUN + "print({'pandas', 'numba', 'scipy', 'duckdb', 'prefect', 'lxml'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code, "inspect", folder], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[1:] == ["bin.1\tko-list\t3\t\t\t", "bin.2\tkoala\t1\t\t\t", "set()"]
    assert "refresh --map-only" in done.stderr


def test_inspect_of_a_stored_cohort(stored_kegg):
    assert inspect(f"kegg@{stored_kegg}")[0][1:] == [
        ["eco", "snapshot", "1", "", "1", "2", "A"],
        ["nan", "snapshot", "2", "", "3", "5", "B"],
    ]


def test_inspect_filters_a_stored_cohort_by_its_own_completeness(write):
    facts = write("facts.tsv", "bin\tcompleteness\na\t95\nb\t60\nc\t70\n")
    snapshot = archive.store_cohort(read([write(f"{name}.txt", "K00001") for name in "abc"], metadata=facts))
    catalogue.point("kegg", snapshot)
    newer = write("newer.tsv", "bin\tcompleteness\nc\t92\n")
    rows, notes = inspect("kegg", "--min-completeness", 90, "--metadata", newer)
    assert [(row[0], row[-1]) for row in rows[1:]] == [("a", "95"), ("c", "92")]
    assert "below 90%: b." in notes


def test_place_against_kegg_uses_its_map_and_no_prefect(write, folder, stored_kegg):
    code = RUN + "print('prefect' in sys.modules)"
    arguments = [
        "place",
        folder,
        "--against",
        "kegg",
        "--method",
        "histogram-cosine",
        "--neighbours",
        "1",
        "--map",
        write("m.xml", kgml(ELEMENTS[:1])),
    ]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    header, first, second, has_prefect = (line.split("\t") for line in done.stdout.splitlines())
    assert header[:5] == ["organism", "rank", "neighbour", "distance", "C1"]
    assert {"predicted_C1", "support_C1"} <= set(header)
    assert first[:5] == ["bin.1", "1", "eco", "0", "A"]
    assert second[:3] == ["bin.2", "1", "nan"]
    assert float(second[3]) == pytest.approx(1 - 2 / 6**0.5, abs=1e-6)
    assert has_prefect == ["False"]
