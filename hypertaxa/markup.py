"""Parsing XML that others wrote."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hypertaxa.errors import InputError

if TYPE_CHECKING:
    from lxml.etree import _Element


def parse_xml(data: bytes, source: str) -> _Element:
    """The root of a document. Nothing is fetched, and a document that declares even one entity is refused."""
    from lxml import etree

    refusal = InputError(
        f"{source}: it declares XML entities, which can expand without bound or read other files. "
        "SBML and KGML need none: remove the <!ENTITY> lines."
    )
    if b"<!ENTITY" in data:
        raise refusal
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, remove_blank_text=True)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{source}, line {error.lineno}: broken XML ({error.msg}). Is the file complete?") from None
    declarations = root.getroottree().docinfo.internalDTD  # UTF-16 hides them from the search above.
    if declarations is not None and declarations.entities():
        raise refusal
    return root
