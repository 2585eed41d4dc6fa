"""What the deployment files promise. deploy/validate.sh checks their syntax."""

import subprocess

import pytest
import yaml

from tests.deploy.stack import DEPLOY, ROOT, compose_services, words_of

SERVICES = compose_services({"HYPERTAXA_PASSWORD": "example"})
OBJECTS = [
    document
    for resource in yaml.safe_load((DEPLOY / "kustomization.yaml").read_text())["resources"]
    for document in yaml.safe_load_all((DEPLOY / resource).read_text())
]
PODS = {
    found["metadata"]["name"]: found["spec"]["template"] for found in OBJECTS if "template" in found.get("spec", {})
}


def test_compose_publishes_only_the_ui_and_only_on_loopback():
    assert [port for service in SERVICES.values() for port in service.get("ports", [])] == ["127.0.0.1:4200:4200"]


def test_kubernetes_runs_the_commands_and_health_checks_of_compose():
    assert set(PODS) == set(SERVICES) - {"secrets"}
    for name, pod in PODS.items():
        (container,), service = pod["spec"]["containers"], SERVICES[name]
        assert container["args"] == words_of(service["command"])
        assert container["readinessProbe"]["exec"]["command"] == service["healthcheck"]["test"][1:]
        secrets = {mount.split(":")[1] for mount in service["volumes"] if "/secrets" in mount}
        assert secrets <= {mount["mountPath"] for mount in container["volumeMounts"]}
        if "env_file" in service:
            assert {"configMapRef": {"name": service["env_file"].removesuffix(".env")}} in container["envFrom"]


def allowed(source, target, port):
    def selects(selector, pod):
        return selector.get("matchLabels", {}).items() <= PODS[pod]["metadata"]["labels"].items()

    def passes(pod, direction, side, peer):
        policies = [found["spec"] for found in OBJECTS if found["kind"] == "NetworkPolicy"]
        binding = [p for p in policies if selects(p["podSelector"], pod) and direction.title() in p["policyTypes"]]
        return not binding or any(
            (side not in rule or any("podSelector" in end and selects(end["podSelector"], peer) for end in rule[side]))
            and ("ports" not in rule or port in [entry["port"] for entry in rule["ports"]])
            for policy in binding
            for rule in policy.get(direction, [])
        )

    return passes(source, "egress", "to", target) and passes(target, "ingress", "from", source)


@pytest.mark.parametrize(
    ("target", "port", "sources"),
    [
        ("postgres", 5432, {"prefect"}),
        ("prefect", 4200, {"pipeline"}),
        ("scheduler", 8786, {"pipeline", "worker", "gpu-worker"}),
        ("worker", 40000, {"pipeline", "scheduler", "gpu-worker"}),
    ],
)
def test_the_network_policy_lets_through_only_those_who_need_a_service(target, port, sources):
    assert {source for source in PODS if source != target and allowed(source, target, port)} == sources


def test_secrets_are_private_and_outlast_a_restart(tmp_path):
    def made():
        subprocess.run([ROOT / "docker/bin/make-secrets", tmp_path], check=True)
        return {path: path.read_bytes() for path in tmp_path.glob("*/*")}

    first = made()
    assert len(first) == 3 and all(path.stat().st_mode & 0o077 == 0 for path in first)
    assert made() == first
