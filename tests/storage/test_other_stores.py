"""Stores that lack what Amazon's S3 and a Unix disk have."""

import errno
import os
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import s3fs
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from storage import outages
from storage.publications import Publications
from storage.store import Store, StoreError
from storage.study.lease import BusyError, Lease
from storage.study.matrices import StoredMatrix
from tests.deploy.stack import free_port


@pytest.fixture
def point_at(monkeypatch):
    """Point S3 clients at a port on loopback, and make a bucket there."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(outages, "RETRY_SECONDS", 30)

    def point_at(port):
        environment.update(
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
            AWS_ACCESS_KEY_ID="test",
            AWS_SECRET_ACCESS_KEY="test",
            AWS_DEFAULT_REGION="us-east-1",
            AWS_EC2_METADATA_DISABLED="true",
            AWS_MAX_ATTEMPTS="1",
        )
        s3fs.S3FileSystem.clear_instance_cache()
        Store("s3://others").fs.call_s3("create_bucket", Bucket="others")

    yield point_at
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def strict_s3(point_at):
    """moto, but it refuses checksum headers and gives no reason for a 412. `faults` has a status for each next PUT."""
    moto = DomainDispatcherApplication(create_backend_app)
    faults = []

    def refuse(request, respond, status, code):
        request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        respond(f"{status} {code}", [])
        return [f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()]

    def application(request, respond):
        if any("CHECKSUM" in header for header in request):
            return refuse(request, respond, 400, "InvalidArgument")
        if faults and request["REQUEST_METHOD"] == "PUT":
            return refuse(request, respond, faults.pop(0), "Fault")
        return [part.replace(b"If-None-Match", b"-------------") for part in moto(request, respond)]

    server = make_server("127.0.0.1", 0, application)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    point_at(server.port)
    yield faults
    server.shutdown()


@pytest.fixture
def seaweedfs(point_at, tmp_path):
    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS's weed is not on PATH")
    (tmp_path / "users.json").write_text(
        '{"identities": [{"name": "test", "actions": ["Admin"], '
        '"credentials": [{"accessKey": "test", "secretKey": "test"}]}]}'
    )
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    private = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
    small = ["-dir=.", "-master.volumeSizeLimitMB=16", "-volume.max=32", "-s3", "-s3.config=users.json"]
    command = [weed, "server", *private, *small, *(f"-{name}={port}" for name, port in ports.items())]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_listening(ports["s3.port"]):
                with pytest.raises(subprocess.TimeoutExpired):
                    server.wait(0.2)
            point_at(ports["s3.port"])
            yield
        finally:
            server.kill()


def is_listening(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def exercise(store):
    """Each kind of thing that a study does with its store."""
    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(lambda number: store.write_if_absent("once", bytes([number])), range(8))) == 1
    lease = Lease(store, print)
    with pytest.raises(BusyError):
        Lease(store, print)
    lease.release()
    matrix = StoredMatrix(store, "edit")
    matrix.start(2, 2, {})
    matrix.write_tile(slice(0, 2), slice(0, 2), np.eye(2, dtype=np.float32))
    matrix.finish(["a", "b"], "snapshot")
    store.move(matrix.path, "aside")
    assert not matrix.is_complete
    store.move("aside", matrix.path)
    np.testing.assert_array_equal(StoredMatrix(store, "edit")[:, :], np.eye(2))
    store.remove("distances")
    assert store.fs.find(store.root) == [f"{store.root}/once", f"{store.root}/{lease.path}"]


@pytest.mark.parametrize("server", ["strict_s3", "seaweedfs"])
def test_an_s3_store_that_is_not_amazons_serves_a_study(server, request):
    request.getfixturevalue(server)
    exercise(Store("s3://others/study"))


def test_only_a_fault_that_may_pass_is_retried(strict_s3):
    store = Store("s3://others/faults")
    strict_s3 += [503, 429]
    assert store.write_if_absent("first", b"data")
    strict_s3 += [501, 501]
    with pytest.raises(StoreError, match="must support conditional writes"):
        store.write_if_absent("second", b"data")
    assert strict_s3 == [501]
    with pytest.raises(StoreError, match="no valid bucket name") as refusal:
        Store("s3://not a bucket/study").write("file", b"data")
    assert not outages._may_pass(refusal.value.__context__)


def test_a_folder_without_links_serves_a_study_and_its_publication(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    for name in "link", "symlink":
        monkeypatch.setattr(os, name, refuse)
    exercise(Store(tmp_path / "study"))
    publications = Publications(Store(tmp_path / "published"), print)
    publications.claim()
    entry = publications.begin("0123456789ab", "key")
    publications.publish(entry, keep=1)
    assert publications.store.read_json("latest.json")["study"] == entry.study
