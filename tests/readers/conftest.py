import gzip
import io
import zipfile

import pytest

# K00001 and K00002 both give A–B, which the map draws twice. K00003 gives two hyperedges. K09999 is not on the map.
ELEMENTS = [
    ("K00001 K00002", "R00001", "C00001", "C00002"),
    ("K00002", "R00002", "C00002", "C00001"),
    ("K00003", "R00003 R00004", "C00002", "C00003 C00004"),
    ("K00003 K00004", "R00005", "C00004", "C00005"),
    ("K00005", "R00006", "C00005", "C00006"),
]


def kgml(elements=ELEMENTS, name="ko01100"):
    """Entries come in reverse, so that only their ids tie them to the reactions."""
    prefix = name[:-5]
    entries = [
        f'<entry id="{id}" name="{" ".join(f"{prefix}:{ko}" for ko in kos.split())}" type="ortholog"/>'
        for id, (kos, *_) in enumerate(elements)
    ]
    reactions = [
        f'<reaction id="{id}" name="{" ".join(f"rn:{r}" for r in ids.split())}" type="{"ir" * (id % 2)}reversible">'
        + "".join(f'<substrate id="9" name="cpd:{compound}"/>' for compound in substrates.split())
        + "".join(f'<product id="9" name="cpd:{compound}"/>' for compound in products.split())
        + "</reaction>"
        for id, (_, ids, substrates, products) in enumerate(elements)
    ]
    doctype = '<!DOCTYPE pathway SYSTEM "KGML_v0.7.2_.dtd">'
    return "\n".join([doctype, f'<pathway name="path:{name}">', *reversed(entries), *reactions, "</pathway>"])


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def small_map(write):
    return write("map/ko01100.xml", kgml())


@pytest.fixture(autouse=True)
def new_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HYPERTAXA_HOME", str(tmp_path / "home"))


def kos_by_genome(cohort):
    return {organism: {int(ko[1:]) for ko in cohort.kos_of(organism)} for organism in cohort.organisms}


def workbook(**sheets):
    """The least .xlsx that holds these rows."""

    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="r"><sheets>{names}</sheets></workbook>')
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        link = f'<Relationship Id="w" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        links = "".join(
            f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            archive.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
    return data.getvalue()
