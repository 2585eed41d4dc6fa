"""The parameters of the KEGG flows. Prefect stores and shows them, so they hold no credentials."""

from __future__ import annotations

import os
import shlex
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hypertaxa.errors import InputError
from hypertaxa.kegg.selection import Selection
from hypertaxa.kegg.service import DEFAULT_URL, HIGHEST_RATE, PERMITTED_RATE, URL_VARIABLE, check_rate, public_url


class CohortRefreshOptions(BaseModel):
    """Where KEGG is, and which of its organisms to take."""

    model_config = ConfigDict(hide_input_in_errors=True)

    kegg_url: str = Field(
        DEFAULT_URL,
        title="KEGG URL",
        description=f"KEGG's API, or a licensed mirror. A mirror's password belongs in {URL_VARIABLE}, not here.",
    )
    rate: int = Field(
        PERMITTED_RATE,
        ge=0,
        le=HIGHEST_RATE,
        description=f"Requests a second. KEGG permits {PERMITTED_RATE}. A mirror may allow more; 0 is no limit.",
    )
    organisms: list[str] = Field(
        [], description="Take only these organisms, by KEGG's codes, such as eco and hsa. Leave it empty for all."
    )
    sample: int | None = Field(
        None, ge=1, description="Take only this many organisms, spread across the taxonomy. Leave it empty for all."
    )
    allow_shrink: bool = Field(
        False, description="Accept a cohort that is over a tenth smaller than the last. Usually that is a fault."
    )

    @field_validator("kegg_url")
    @classmethod
    def _has_no_credentials(cls, url: str) -> str:
        if url.count("@") > public_url(url).count("@"):
            raise InputError(f"Parameters are stored and shown. Put a URL with a password in {URL_VARIABLE}.")
        return public_url(url)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        check_rate(self.kegg_url, self.rate)
        _ = self.selection
        return self

    @classmethod
    def from_command(cls, kegg_url: str, **others: Any) -> Self:
        """Check a command's options. Credentials in the URL go to the environment, which children inherit."""
        try:
            options = cls(kegg_url=public_url(kegg_url), **others)
        except ValidationError as invalid:
            raise InputError(invalid.errors()[0]["msg"].removeprefix("Value error, ")) from None
        os.environ[URL_VARIABLE] = kegg_url
        return options

    @property
    def selection(self) -> Selection:
        return Selection(tuple(self.organisms), self.sample)

    @property
    def url_with_credentials(self) -> str:
        """The credentials go only to the address that they were given for, whatever is typed into the UI."""
        given = os.environ.get(URL_VARIABLE)
        return given if given and public_url(given) == self.kegg_url else self.kegg_url

    @property
    def command(self) -> str:
        """The command that makes this very refresh, in this workspace."""
        words = ["hypertaxa", "refresh", *self.selection.options]
        if self.url_with_credentials.count("@") > self.kegg_url.count("@"):
            words += ["--kegg-url", self.kegg_url.replace("//", "//USER:PASSWORD@", 1)]
        elif self.kegg_url != DEFAULT_URL:
            words += ["--kegg-url", self.kegg_url]
        if self.rate != PERMITTED_RATE:
            words += ["--rate", str(self.rate)]
        home = os.environ.get("HYPERTAXA_HOME")
        return (f"HYPERTAXA_HOME={shlex.quote(home)} " if home else "") + shlex.join(words)


class RefreshOptions(CohortRefreshOptions):
    """Where KEGG is, and what to take from it."""

    map_only: bool = Field(False, description="Take only the map, the modules and the names, for your own genomes.")

    @property
    def selection(self) -> Selection:
        return Selection(tuple(self.organisms), self.sample, self.map_only)
