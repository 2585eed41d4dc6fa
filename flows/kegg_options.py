"""The parameters of the KEGG flows. Prefect stores and shows them, so they hold no credentials."""

from __future__ import annotations

import os
from typing import Any

from pydantic import BaseModel

from hypertaxa.kegg.selection import Selection
from hypertaxa.kegg.service import DEFAULT_URL, PERMITTED_RATE, URL_VARIABLE, check_rate, public_url


class RefreshOptions(BaseModel):
    kegg_url: str = DEFAULT_URL
    rate: int = PERMITTED_RATE
    organisms: list[str] = []
    sample: int | None = None
    map_only: bool = False
    allow_shrink: bool = False

    @classmethod
    def from_command(cls, kegg_url: str, **others: Any) -> RefreshOptions:
        """Check a command's options. Credentials in the URL go to the environment, which children inherit."""
        options = cls(kegg_url=public_url(kegg_url), **others)
        check_rate(options.kegg_url, options.rate)
        _ = options.selection
        os.environ[URL_VARIABLE] = kegg_url
        return options

    @property
    def selection(self) -> Selection:
        return Selection(tuple(self.organisms), self.sample, self.map_only)

    @property
    def url_with_credentials(self) -> str:
        """The credentials go only to the address that they were given for, whatever is typed into the UI."""
        given = os.environ.get(URL_VARIABLE)
        return given if given and public_url(given) == self.kegg_url else self.kegg_url
