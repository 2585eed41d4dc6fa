"""Reading many files at once, and telling the genomes in a tool's output folder from what lies beside them."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hypertaxa.errors import InputError, listed
from hypertaxa.readers.containers import FRAME
from hypertaxa.readers.files import bare_name, candidates, genome_name, readable
from hypertaxa.readers.formats import EMPTY, EXPECTED, FORMATS, read_file
from hypertaxa.readers.layout import Hints
from hypertaxa.readers.options import ReadOptions, Source
from hypertaxa.readers.reading import Reading, SideFileError, UnknownFormatError

_SECONDS_ALONE = 1.5  # Workers are started for what would take longer than this.
_MOST_WORKERS = 16
_MOST_NOTES = 20
_MOST_COPIES = 10
_SIDE_FILE_NAME = re.compile(r"(?<![a-z])(summary|stats|statistics|notes|log|versions?|params)\.\w+$", re.IGNORECASE)


class InputFile(NamedTuple):
    source: Source
    name: str  # For notes and reports: it tells nothing of the folders above the input.
    folder: Path | None = None  # The input in which it was found.


def input_files(inputs: Iterable[Source], besides: Iterable[Path] = ()) -> list[InputFile]:
    """Each file of the inputs. `besides` are files with another role, such as the map."""
    others = {path.resolve() for path in besides}
    files = []
    for source in inputs:
        if not isinstance(source, Path) or not source.is_dir():
            files.append(InputFile(source, short_name(source)))
        elif found := [path for path in candidates(source) if path.resolve() not in others]:
            name = short_name(source)
            files += [
                InputFile(path, f"{name}/{readable(path.relative_to(source).as_posix())}", source) for path in found
            ]
        else:
            raise InputError(
                f"{source}: this folder has no annotations or models; sequences need annotating. {EXPECTED}"
            )
    return files


def short_name(source: Source) -> str:
    if not isinstance(source, Path):
        return FRAME.name
    return readable(source.resolve().name if source.name in ("", "..") else source.name)


def read_files(inputs: Sequence[Source], options: ReadOptions) -> tuple[list[Reading], list[str]]:
    """Read files, folders and DataFrames. Returns the readings, and notes on what was passed over."""
    if options.format and options.format not in FORMATS:
        raise InputError(f"--format {options.format} is not one of {listed(FORMATS, len(FORMATS))}.")
    files = input_files(inputs, options.files)
    hints = Hints(options.format or None, options.choices, options.gene_separator)
    found, side_files = _sort_out(files, _read_all([file.source for file in files], hints))
    notes = _name_after_folders(found)
    found, copies = _without_copies(found)

    remarks = [f"{file.name}: {note}" for file, reading in found for note in reading.notes]
    if len(remarks) > _MOST_NOTES:
        remarks[_MOST_NOTES:] = [f"There are {len(remarks) - _MOST_NOTES:,} more such notes on other files."]
    notes += remarks
    readings = [reading for _, reading in found]
    if other_rows := sum(reading.other_rows for reading in readings):
        examples = [*dict.fromkeys(id for reading in readings for id in reading.other_ids)][:3]
        notes.append(f"Rows that hold no KO, such as {listed(examples)}, were passed over: {other_rows:,}.")
    if copies:
        notes.append(f"Passed over, as their genomes are read from another file: {listed(copies)}.")
    notes += _notes_on_namesakes(readings)
    if side_files:
        notes.append(f"Passed over, as they hold no genomes in a known format: {listed(side_files)}.")
    return readings, notes


Found = list[tuple[InputFile, Reading]]


def _read_all(sources: list[Source], hints: Hints) -> list[Reading | InputError]:
    """Read here until the pace shows that the rest is worth starting workers for."""
    attempt = partial(_attempt, hints=hints)
    outcomes: list[Reading | InputError] = []
    start = time.perf_counter()
    for source in sources:
        outcomes.append(attempt(source))
        spent = time.perf_counter() - start
        left = len(sources) - len(outcomes)
        if left > 1 and spent > _SECONDS_ALONE / 10 and spent / len(outcomes) * left > _SECONDS_ALONE:
            # Unlike the standard library's, these workers neither fork threads nor run the caller's script again.
            from loky import ProcessPoolExecutor, cpu_count

            if (workers := min(cpu_count(), left, _MOST_WORKERS)) > 1:
                with ProcessPoolExecutor(workers, timeout=10, env={"OPENBLAS_NUM_THREADS": "1"}) as pool:
                    return [*outcomes, *pool.map(attempt, sources[-left:], chunksize=1 + left // (16 * workers))]
    return outcomes


def _attempt(source: Source, hints: Hints) -> Reading | InputError:
    try:
        return read_file(source, hints)
    except InputError as error:
        return error.with_traceback(None)  # Its frames hold the file's bytes.


def _sort_out(files: list[InputFile], outcomes: list[Reading | InputError]) -> tuple[Found, list[str]]:
    """The files of genomes, and the names of the side files in folders. Any other failure is raised."""
    genomes = [outcome for outcome in outcomes if isinstance(outcome, Reading) and outcome.format != EMPTY]
    endings = {_ending(reading.path.name) for reading in genomes}
    found = []
    side_files = []
    for file, outcome in zip(files, outcomes, strict=True):
        is_unknown = (
            outcome.format == EMPTY if isinstance(outcome, Reading) else isinstance(outcome, UnknownFormatError)
        )
        # A file that ends as the genomes around it do, and is no sound table, is taken for a damaged genome.
        could_be_genome = _ending(file.name) in endings and not _SIDE_FILE_NAME.search(file.name)
        is_side_file = isinstance(outcome, SideFileError) or (is_unknown and not could_be_genome)
        if file.folder and genomes and is_side_file:
            side_files.append(file.name)
        elif isinstance(outcome, Reading):
            found.append((file, outcome))
        elif file.folder and genomes:
            raise InputError(f"{outcome} If it is no genome, move it out of the folder.")
        else:
            # Where nothing could be read, a fault in a file of genomes says more than a side file does.
            faults = (each for each in outcomes if type(each) is InputError)
            raise next(faults, outcome) if file.folder else outcome
    if not genomes:
        paths = listed(str(reading.path) for _, reading in found)
        raise InputError(f"{paths}: empty, or without a single KO. Was it written completely?")
    return found, side_files


def _ending(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _name_after_folders(found: Found) -> list[str]:
    """Where a tool gives every result one name, as in `bin.1/kofam.tsv`, the folders tell the genomes."""
    unnamed = [reading for _, reading in found if reading.organisms == [genome_name(reading.path.name)]]
    namesakes: dict[str, list[Reading]] = defaultdict(list)
    for reading in unnamed:
        namesakes[reading.organisms[0]].append(reading)
    names_in = Counter(folder for name in namesakes for folder in {each.path.parent for each in namesakes[name]})
    renamed = []
    for name, readings in namesakes.items():
        folders = {reading.path.parent: reading.path.absolute().parent.parts[::-1] for reading in readings}
        # A folder that holds several genomes names none of them. `detail` and `mapper` are not two genomes.
        is_shared = bare_name(name) and any(names_in[folder] > 1 for folder in folders)
        if len(folders) < 2 or is_shared or any(folder.parent in folders for folder in folders):
            continue
        levels = zip(*folders.values(), strict=False)
        if level := next((level for level in levels if len(set(level)) == len(folders)), None):
            folder_names = dict(zip(folders, map(readable, level), strict=True))
            if name not in folder_names.values():
                for reading in readings:
                    reading.organisms = [folder_names[reading.path.parent]]
                renamed.append(name)
    return [f"Several files are called {listed(renamed)}, so their folders name the genomes."] if renamed else []


def _without_copies(found: Found) -> tuple[Found, list[str]]:
    """Leave out a file if another in its folder says all that it does. Tools write one result in several forms."""
    homes: dict[tuple[Path | None, str], list[Reading]] = defaultdict(list)
    copies = set()
    for file, reading in found:
        for organism in reading.organisms if file.folder else ():
            homes[file.folder, bare_name(organism)].append(reading)
    # Of two files that say the same, the one with the shorter name for its genome stays.
    for file, reading in sorted(found, key=lambda pair: len("".join(pair[1].organisms[:1])))[::-1]:
        if not file.folder or not reading.organisms:
            continue
        name = reading.organisms[0]
        rivals = homes[file.folder, bare_name(name)][:_MOST_COPIES]
        others = [other for other in rivals if other is not reading and id(other) not in copies]
        # gapseq leaves the model as it was before gap-filling.
        filled = name.removesuffix("-draft")
        is_draft = not reading.has_kos and filled != name and homes[file.folder, bare_name(filled)]
        if is_draft or any(_says_all_of(other, reading) for other in others):
            copies.add(id(reading))
    kept = [(file, reading) for file, reading in found if id(reading) not in copies]
    return kept, [file.name for file, reading in found if id(reading) in copies]


def _says_all_of(whole: Reading, part: Reading) -> bool:
    def features(reading: Reading, positions: Iterable[int]) -> set:
        return set(positions) if reading.hyperedges is None else {reading.hyperedges[at] for at in positions}

    held = whole.holdings()
    namesakes = {bare_name(organism): organism for organism in held}
    for organism, positions in part.holdings().items():
        if (other := organism if organism in held else namesakes.get(bare_name(organism))) is None:
            return False
        ours = features(part, positions.tolist())
        theirs = features(whole, held[other].tolist())
        # `bin.1_filtered` has less than `bin.1` on purpose.
        if not (ours <= theirs if other == organism else ours == theirs):
            return False
    return True


def _notes_on_namesakes(readings: Sequence[Reading]) -> list[str]:
    namesakes: dict[str, set[str]] = defaultdict(set)
    for reading in readings:
        if len(reading.organisms) == 1:
            namesakes[bare_name(reading.organisms[0])].update(reading.organisms)
    doubles = [" and ".join(sorted(names)) for bare, names in namesakes.items() if bare and len(names) > 1]
    return [f"These may be two results for one genome, and both were read: {listed(doubles)}."] if doubles else []


def check_distinct(sources: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Refuse an organism that is in two of the (source, organisms)."""
    homes: dict[str, list[str]] = {}
    for source, organisms in sources:
        for organism in organisms:
            homes.setdefault(organism, []).append(source)
    if clashes := [f"{name} ({listed(found, 3)})" for name, found in homes.items() if len(found) > 1]:
        raise InputError(f"Several inputs have the same name: {listed(clashes, 3)}. Rename or leave out one of each.")
