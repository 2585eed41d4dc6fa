"""Where KEGG's API is, on what terms, and how it can fail. Light enough for the command line to import."""

from urllib.parse import urlsplit

from hypertaxa.errors import HypertaxaError, InputError

DEFAULT_URL = "https://rest.kegg.jp"
URL_VARIABLE = "HYPERTAXA_KEGG_URL"
PERMITTED_RATE = 3
HIGHEST_RATE = 10_000
TERMS = (
    "KEGG's API is for academic use by academic users only, at no more than 3 requests a second. Anyone else needs "
    "a licence, and gives the address of a licensed mirror with --kegg-url. What you fetch is KEGG's: do not "
    "redistribute it. See https://www.kegg.jp/kegg/legal.html."
)


class Unavailable(HypertaxaError):
    """KEGG refused, or did not answer. The replies so far are good, and the refresh can resume."""


class Implausible(HypertaxaError):
    """KEGG answered with something that must not be stored."""

    def __init__(
        self, seen: str, remedy: str = "KEGG may have changed its format: look for a newer hypertaxa."
    ) -> None:
        super().__init__(seen, remedy)

    def __str__(self) -> str:
        seen, remedy = self.args
        return f"{seen} Nothing was stored, and the last snapshot, if any, stays current. {remedy}"


class NotServed(Implausible):
    """The server says that it does not know this kind of request."""


def public_url(url: str) -> str:
    """A base URL without its credentials, fit for logs and provenance."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment:
        raise InputError(f"--kegg-url must be a base URL such as {DEFAULT_URL}, with no query.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def check_rate(url: str, rate: int) -> None:
    host = (urlsplit(public_url(url)).hostname or "").rstrip(".")
    if f".{host}".endswith((".kegg.jp", ".genome.jp")) and not 1 <= rate <= PERMITTED_RATE:
        raise InputError(f"KEGG permits {PERMITTED_RATE} requests a second. Other values of --rate are for a mirror.")
