import gzip
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from hypertaxa.kegg.crawl import read_kgml
from hypertaxa.kegg.rest import Client, Limiter
from hypertaxa.kegg.service import Implausible, Unavailable
from tests.kegg.standin import Kegg, serving

pytestmark = pytest.mark.usefixtures("impatient")


@pytest.fixture
def connect(kegg, tmp_path_factory):
    return lambda rate=0: Client(kegg.url, rate, tmp_path_factory.getbasetemp(), warn=lambda message: None)


def most_in_a_second(times):
    return max(sum(start <= other <= start + 1 for other in times) for start in times)


def test_retries_and_threads_share_one_limit(kegg, connect):
    kegg.fault = lambda number, path: 500 if number % 3 == 0 else None
    codes = list(kegg.kos)[:6]
    with connect(rate=3).get_all([f"link/ko/{code}" for code in codes]) as texts:
        assert [text[:4] for text in texts] == codes
    assert len(kegg.requests) == 8
    assert most_in_a_second([arrival for arrival, _ in kegg.requests]) == 3


def test_a_request_that_is_delayed_on_its_way_does_not_crowd_the_next():
    limiter, arrivals = Limiter(2), []

    def request(delay):
        with limiter.slot():
            time.sleep(delay)
            arrivals.append(time.monotonic())

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(request, [0.4, 0.4, 0, 0]))
    assert most_in_a_second(arrivals) == 2


@pytest.mark.parametrize("fault", [500, 503, 429, "cut", "silent cut", "stall"])
@pytest.mark.parametrize(("path", "ending"), [("list/genome", ""), ("get/K00001+K00002+K00003", "///")])
def test_a_passing_fault_is_retried(kegg, connect, fault, path, ending):
    kegg.fault = lambda number, path: fault if number == 1 else None
    assert connect().get(path, ending) == kegg.reply(path)[1]
    assert len(kegg.requests) == 2


@pytest.mark.parametrize(
    ("status", "error", "message", "requests"),
    [
        (500, Unavailable, "failed 4 times.*status 500", 4),
        (403, Unavailable, "403 Forbidden.*3 requests a second", 1),
        (301, Unavailable, "redirection", 1),
        (400, Implausible, "no longer takes", 1),
    ],
)
def test_a_lasting_fault_is_explained_and_never_saved(kegg, connect, status, error, message, requests):
    kegg.fault = lambda number, path: status
    client = connect()
    with pytest.raises(error, match=message):
        client.get("list/genome")
    assert (len(kegg.requests), client.replies) == (requests, {})


@pytest.mark.parametrize(("fault", "failure"), [(403, Unavailable), (None, Implausible)])
def test_a_403_or_a_refused_reply_stops_every_thread(kegg, connect, fault, failure):
    kegg.fault = lambda number, path: fault
    before = set(threading.enumerate())
    with pytest.raises(failure), connect(rate=1).get_all([f"link/ko/{code}" for code in kegg.kos]) as texts:
        raise Implausible(next(texts))
    for thread in set(threading.enumerate()) - before:
        thread.join(3)
        assert not thread.is_alive()
    assert len(kegg.requests) == 1


def test_404_and_an_empty_reply_are_asked_again_and_never_saved(kegg, connect):
    kegg.overrides["get/K00001"] = 200, "\n"
    client = connect()
    assert [client.get(path, "///") for path in ("get/K00001", "get/K77777")] == ["", ""]
    assert client.get("get/K00002+K77777", "///").count("///") == 1
    assert (kegg.paths.count("get/K00001"), client.replies) == (4, {})


def test_a_refused_connection_is_named(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = Client(f"http://me:secret@127.0.0.1:{unused.getsockname()[1]}", 0, tmp_path, warn=print)
        with pytest.raises(Unavailable, match="Connection refused") as failure:
            client.get("list/genome")
    assert "secret" not in str(failure.value)


def test_a_refused_certificate_is_named_and_the_remedy_works(tmp_path, monkeypatch):
    pem = tmp_path / "mirror.pem"
    pem.write_bytes(self_signed_for_loopback())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with serving(Kegg(), tls=tls) as mirror:
        with pytest.raises(Unavailable, match=r"certificate.*self.signed.*REQUESTS_CA_BUNDLE"):
            Client(mirror.url, 0, tmp_path, warn=print).get("list/genome")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
        assert "aaaa" in Client(mirror.url, 0, tmp_path, warn=print).get("list/genome")


def self_signed_for_loopback():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=mirror")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, SHA256())
    return certificate.public_bytes(Encoding.PEM) + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def test_only_a_403_stops_an_optional_request(kegg, connect):
    assert connect().get_optional("no/such/thing") == ""
    kegg.fault = lambda number, path: 403
    with pytest.raises(Unavailable, match="403"):
        connect().get_optional("info/kegg")


@pytest.mark.parametrize(
    ("code", "day", "hyperedges"),
    [("ko", "2022-03-17", 3377), ("ko", "2024-09-11", 3550), ("eco", "2020-10-23", 944), ("hsa", "2019-06-04", 1155)],
)
def test_real_kgml_comes_through_whole(kegg, connect, shared_data, code, day, hyperedges):
    text = gzip.decompress((shared_data / f"kegg/kgml/{code}01100_{day}.xml.gz").read_bytes()).decode()
    kegg.overrides[f"get/{code}01100/kgml"] = 200, text
    assert len({element.hyperedge for element in read_kgml(connect(), code).elements}) == hyperedges
