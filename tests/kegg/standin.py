"""A small imitation of KEGG's REST API on loopback. Its organisms and reactions are invented.

`python -m tests.kegg.standin --port 8123` serves it until it is stopped.
"""

import argparse
import base64
import random
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

KOS = [f"K{number:05}" for number in range(1, 61)]
MODULE_ONLY_KOS = [f"K{number:05}" for number in range(61, 71)]
OTHER_KO = "K99999"  # It is in no reaction and no module.
ALL_KOS = [*KOS, *MODULE_ONLY_KOS, OTHER_KO]


class Kegg:
    """24 organisms, a map of 40 reactions with 60 KOs, and 12 modules with 10 more. Tests change the attributes."""

    def __init__(self):
        self.elements = [
            {
                "kos": KOS[index::40],
                "substrates": [f"cpd:C{index + 1:05}"],
                "products": [f"cpd:C{index + 2:05}"] + ["gl:G00001"] * (index % 10 == 0),
                "reversible": index % 2 == 0,
            }
            for index in range(40)
        ]
        self.lineages, self.kos = {}, {}
        rng = random.Random(0)
        for domain, kingdom, genus in product("ab", "ab", "abc"):
            shared = set(rng.sample(KOS, 25))
            for strain in "ab":
                code = domain + kingdom + genus + strain
                group = f"Phylum {domain}{kingdom}{'c' if genus == 'c' else ''}"
                self.lineages[code] = [f"Domain {domain}", f"Kingdom {code[:2]}", group, f"Genus {code[:3]}"]
                self.kos[code] = shared | set(rng.sample(KOS, 3))
        for kos in self.kos.values():
            kos.update(rng.sample(MODULE_ONLY_KOS, 6))
        self.modules = {
            f"M{index + 1:05}": f"({KOS[index]},{KOS[index + 10]}) {KOS[index + 20]}-{KOS[index + 30]}\n{extra}"
            for index, extra in enumerate(MODULE_ONLY_KOS)
        } | {"M00011": "M00001,M00002", "M00012": "K00041+K00042 -- K00043"}
        for table in (self.lineages, self.kos):
            table["nan"] = table.pop("bbcb")
        self.release = "2027/01/01"
        self.genes_field = "GENES"
        self.withdrawn_kos = set()
        self.overrides = {}  # path: (status, text)
        self.fault = lambda number, path: None  # May give a status, "cut", "silent cut", "one entry" or "stall".
        self.credentials = None
        self.requests = []  # (arrival time, path)

    @property
    def paths(self):
        return [path for _, path in self.requests]

    def hyperedges_of(self, code):
        held = (element for element in self.elements if self.kos[code] & set(element["kos"]))
        return {tuple(sorted(element["substrates"] + element["products"])) for element in held}

    def reply(self, path):
        if path in self.overrides:
            return self.overrides[path]
        match path.split("/"):
            case ["info", "kegg"]:
                lines = [f"kegg\tA stand-in of {self.release}"]
            case ["list", "genome"]:
                lines = [f"T{n:05}\t{code}; Species {code} (invented)" for n, code in enumerate(self.kos, 1)]
                lines.append("T40001\tA virus")
            case ["list", "compound" | "glycan" | "reaction" as kind]:
                lines = [f"{kind[0].upper()}{n:05}\t{kind} {n}; another name" for n in range(1, 50)]
            case ["list", "ko"]:
                lines = [f"{ko}\tgen{ko[-2:]}; enzyme {ko}" for ko in ALL_KOS]
            case ["list", "module"]:
                lines = [f"{module}\tModule {module}" for module in self.modules]
            case ["list", "pathway"]:
                lines = [f"map{n:05}\tPathway {n}" for n in (10, 11, 12)] + ["map01100\tMetabolic pathways"]
            case ["link", "pathway", "ko"]:
                links = [(ko, number) for ko in ALL_KOS for number in _pathways(ko)]
                lines = [f"ko:{ko}\tpath:{kind}{number:05}" for ko, number in links for kind in ("map", "ko")]
            case ["link", "ko", code] if code in self.kos:
                lines = [f"{code}:gene{ko}\tko:{ko}" for ko in [*sorted(self.kos[code]), OTHER_KO]]
            case ["get", "br:br08601"]:
                lines = ["+E\tOrganisms", "!", *self._hierarchy(), "!", "#Last updated"]
            case ["get", name, "kgml"] if name[:-5] in (*self.kos, "ko"):
                lines = self._kgml(name[:-5])
            case ["get", ids] if ids.startswith("M"):
                lines = [line for key in ids.split("+")[:10] if key in self.modules for line in self._module(key)]
            case ["get", ids, *_]:
                kos = [ko for ko in ids.split("+")[:10] if ko in ALL_KOS and ko not in self.withdrawn_kos]
                lines = [line for ko in kos for line in self._entry(ko)]
            case _:
                return 400, ""
        return (200, "\n".join(lines) + "\n") if lines else (404, "")

    def _hierarchy(self):
        previous = []
        for code, lineage in sorted(self.lineages.items(), key=lambda item: item[1]):
            for depth, label in enumerate(lineage):
                if lineage[: depth + 1] != previous[: depth + 1]:
                    yield f"{'ABCD'[depth]}{'  ' * depth}<b>{label}</b> (2)"
            previous = lineage
            yield f"E        {code}  Species {code}"

    def _entry(self, ko):
        names = {1100: "Metabolic pathways"}
        fields = {
            "ENTRY": [f"{ko}                      KO"],
            "NAME": [f"enzyme {ko}"],
            "PATHWAY": [f"map{n:05}  {names.get(n, f'Pathway {n}')}" for n in _pathways(ko)],
            self.genes_field: [f"{code.upper()}: gene{ko}" for code in self.kos if ko in self.kos[code]] + ["VG: 1"],
        }
        return _flat_file(fields)

    def _module(self, module):
        fields = {
            "ENTRY": [f"{module}            Pathway   Module"],
            "NAME": [f"Module {module}"],
            "DEFINITION": self.modules[module].split("\n"),
            "CLASS": [f"Pathway modules; Invented metabolism; Kind {int(module[1:]) % 2}"],
        }
        return _flat_file(fields)

    def _kgml(self, code):
        yield f'<?xml version="1.0"?>\n<pathway name="path:{code}01100" org="{code}" number="01100">'
        for number, element in enumerate(self.elements, 1):
            if code == "ko" or self.kos[code] & set(element["kos"]):
                members = " ".join(f"{code}:{ko}" for ko in element["kos"])
                yield f'<entry id="{number}" name="{members}" type="ortholog"/>'
                kind = "reversible" if element["reversible"] else "irreversible"
                yield f'<reaction id="{number}" name="rn:R{number:05}" type="{kind}">'
                for side in ("substrate", "product"):
                    yield from (f'<{side} name="{compound}"/>' for compound in element[f"{side}s"])
                yield "</reaction>"
        yield "</pathway>"


def _flat_file(fields):
    for field, values in fields.items():
        yield from (f"{'' if index else field:<12}{value}" for index, value in enumerate(values))
    yield "///"


def _pathways(ko):
    return [10 + int(ko[1:]) % 3, 1100]


@contextmanager
def serving(kegg, port=0, tls=None):
    """Serve `kegg` from a thread, and yield it with its `url` set. `tls` is a server's SSL context."""
    counting = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.lstrip("/")
            with counting:
                kegg.requests.append((time.monotonic(), path))
                number = len(kegg.requests)
            fault = kegg.fault(number, path)
            given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
            if kegg.credentials and given != kegg.credentials:
                fault = 401
            if fault == "stall":
                return time.sleep(1)
            status, text = (fault, "") if isinstance(fault, int) else kegg.reply(path)
            if fault == "one entry":
                text = text.partition("///")[0] + "///\n"
            body = text.encode()
            self.send_response(status)
            if fault != "silent cut":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault in ("cut", "silent cut") else body)
            return None

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler, bind_and_activate=False) as server:
        server.request_queue_size = 32
        server.server_bind()
        server.server_activate()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        kegg.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        try:
            yield kegg
        finally:
            server.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    with serving(Kegg(), parser.parse_args().port) as running:
        print(running.url, flush=True)
        threading.Event().wait()
