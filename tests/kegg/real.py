"""KEGG's real modules, from the saved replies in ../shared/data."""

import gzip

from hypertaxa.kegg.names import Names
from hypertaxa.kegg.replies import parse_module_entries


def saved_reply(shared_data, name):
    return gzip.decompress((shared_data / f"kegg/replies/{name}.txt.gz").read_bytes()).decode()


def real_glossary(shared_data):
    return Names().glossary(parse_module_entries(saved_reply(shared_data, "get_module_entries_2023")))
