"""The services of deploy/compose.yaml as plain processes on loopback.

Commands, variables, health checks and the order all come from that file. Only places change: a volume becomes a
folder for the services that mount it, a service's name becomes 127.0.0.1 for those on its networks, and each port
becomes a free one. Nothing else is translated, so a missing mount or network fails here too.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import yaml

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)

_VARIABLE = re.compile(r"\$\{(\w+):([-?])([^}]*)\}")
_PATIENCE_SECONDS = 300


def compose_services(settings):
    def value(match):
        name, kind, default = match.groups()
        return settings[name] if kind == "?" else settings.get(name, default)

    return yaml.safe_load(_VARIABLE.sub(value, (DEPLOY / "compose.yaml").read_text()))["services"]


def words_of(command):
    return shlex.split(command) if isinstance(command, str) else command


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Stack(ExitStack):
    def __init__(self, folder, settings):
        super().__init__()
        self.folder, self.settings, self.processes = folder, settings, {}
        self.services = {name: spec for name, spec in compose_services(settings).items() if "profiles" not in spec}
        self.ports = {port: free_port() for port in ("5432", "4200", "8786")}
        self._health_checks = {name: [] for name in self.services}

    def up(self):
        for name, service in sorted(self.services.items(), key=lambda item: self._depth(item[0])):
            for other, need in service.get("depends_on", {}).items():
                if need["condition"] == "service_healthy":
                    self.wait_until(lambda other=other: self.is_healthy(other))
            for replica in range(service.get("deploy", {}).get("replicas", 1)):
                self._start(name, replica)

    def volume(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def is_healthy(self, name):
        checks = self._health_checks[name]
        return all(subprocess.run(words, env=env, capture_output=True).returncode == 0 for words, env in checks)

    def wait_until(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (result := condition()):
            running = all(process.poll() is None for process in self.processes.values())
            assert running and time.monotonic() < deadline, self.logs()
            time.sleep(0.5)
        return result

    def logs(self):
        return "\n".join(f"--- {log.stem}\n{log.read_text()[-2500:]}" for log in self.folder.glob("*.log"))

    def _depth(self, name):
        return 1 + max(map(self._depth, self.services[name].get("depends_on", [])), default=0)

    def _translator(self, name):
        service = self.services[name]
        ports = {port: str(free) for port, free in {**self.ports, "8787": free_port(), "8788": free_port()}.items()}
        networks = set(service.get("networks", []))
        hosts = [other for other, spec in self.services.items() if networks & set(spec.get("networks", []))]
        mounts = dict(mount.split(":")[1::-1] for mount in service.get("volumes", []))
        # Links make a tree of the mounts, so that a folder above two of them means what it does in the container.
        tree = self.folder / f"{name}-files"
        for target, volume in mounts.items():
            link = tree / target.lstrip("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(self.volume(volume))

        def translated(text):
            text = re.sub(r"\b(5432|4200|878[678])\b", lambda match: ports[match[0]], text)
            text = re.sub(r"//(\w+):", lambda match: f"//{address(match[1])}:", text.replace("0.0.0.0", "127.0.0.1"))
            return re.sub(r"(?<!\S)/(secrets|results|workspace|var/lib)\S*", lambda match: place(match[0]), text)

        def address(host):
            assert host in hosts, f"{name} shares no network with {host}"
            return "127.0.0.1"

        def place(path):
            assert any(path.startswith(to) or to.startswith(path) for to in mounts), f"{name} does not mount {path}"
            return os.path.realpath(tree / path.lstrip("/"))

        return translated, address

    def _start(self, name, replica):
        service, (translated, address) = self.services[name], self._translator(name)
        lines = (DEPLOY / service["env_file"]).read_text().splitlines() if "env_file" in service else []
        given = dict(line.split("=", 1) for line in lines if not line.startswith("#")) | service.get("environment", {})
        folders = [ROOT / "docker" / "bin", Path(sys.executable).parent, Path(INITDB).parent, "/usr/bin", "/bin"]
        environment = {"PATH": os.pathsep.join(map(str, folders)), "HOME": str(self.volume(f"{name}-home"))}
        environment["PYTHONPATH"] = str(ROOT)  # This checkout, whichever is installed.
        for key, value in given.items():
            # A variable with no value is passed on from the operator. So KEGG's URL cannot be left at its default.
            environment[key] = self.settings[key] if value is None else translated(value)
            if key.endswith("_HOST"):
                environment[key] = address(value)
        if "healthcheck" in service:
            self._health_checks[name].append((list(map(translated, service["healthcheck"]["test"][1:])), environment))
        words = list(map(translated, words_of(service["command"])))
        if name == "worker":  # Or it would listen on every interface, which only a container keeps private.
            words += ["--host", "127.0.0.1"]
        user = _create_database(environment) if name == "postgres" else None
        with (self.folder / f"{name}-{replica}.log").open("w") as log:
            process = subprocess.Popen(words, env=environment, cwd=self.folder, user=user, stdout=log, stderr=log)
        self.callback(_stop, process)
        if service["restart"] == "no":
            assert process.wait() == 0, self.logs()
        else:
            self.processes[f"{name}-{replica}"] = process


def _create_database(environment):
    """What the postgres image does before its command. Returns the user to run as, since PostgreSQL refuses root."""
    data, user = Path(environment["PGDATA"]), "nobody" if os.geteuid() == 0 else None
    password = Path(shutil.copy(environment["POSTGRES_PASSWORD_FILE"], data.parent))
    if user:
        for path in (data.parent, password):
            shutil.chown(path, user)

    def run(*words, **options):
        subprocess.run(words, env=environment, cwd=data.parent, user=user, check=True, capture_output=True, **options)

    name = environment["POSTGRES_USER"]
    run("initdb", "--no-sync", "--encoding=UTF8", "--auth=scram-sha-256", f"--username={name}", f"--pwfile={password}")
    with (data / "postgresql.conf").open("a") as settings:
        settings.write("unix_socket_directories = ''\nfsync = off\n")
    run("postgres", "--single", "postgres", input=f"CREATE DATABASE {name}".encode())
    return user


def _stop(process):
    """Ask, as `docker compose stop` does, and then end whatever is left."""
    if process.poll() is None:
        family = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        for member in [process, *family]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
