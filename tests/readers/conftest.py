import gzip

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
