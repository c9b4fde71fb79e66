"""The files in deploy/ agree with the command and with each other. No container is run."""

import ast
import re
from pathlib import PurePosixPath

import pytest
import typer.main
import yaml

from byline_agents.cli import app
from tests.support.brokers import ROOT

DEPLOY = ROOT / "deploy"
STOPPING_TIME = 20  # seconds

COMMANDS = typer.main.get_command(app).commands
IMAGE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
KUSTOMIZATION = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())
OBJECTS = [
    each
    for name in KUSTOMIZATION["resources"]
    for each in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
]


def specs(kind):
    return {each["metadata"]["name"]: each["spec"] for each in OBJECTS if each["kind"] == kind}


[WORKERS] = specs("StatefulSet").values()
POD = WORKERS["template"]["spec"]
[CONTAINER] = POD["containers"]
POD_VARIABLES = {each["name"]: each.get("value") for each in CONTAINER["env"]}


def instructions(name, text=IMAGE):
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)


def routes():
    """The paths that the worker's source gives to aiohttp's `get` or `add_get`."""
    return {
        node.args[0].value
        for path in (ROOT / "agents/byline_agents").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", None) in ("get", "add_get")
        and node.args
        and isinstance(node.args[0], ast.Constant)
    }


def is_within(path, folders):
    return any(PurePosixPath(path).is_relative_to(folder) for folder in folders)


@pytest.mark.parametrize(
    "name", ["deploy/compose.yaml", "deploy/kubernetes/workers.yaml", "docs/deployment.md"]
)
def test_variables_are_options_of_the_worker(name):
    named = set(re.findall(r"BYLINE_[A-Z_]+", (ROOT / name).read_text()))
    assert named
    assert named <= {option.envvar for option in COMMANDS["worker"].params}


@pytest.mark.parametrize("arguments", [COMPOSE["worker"]["command"], CONTAINER["args"]])
def test_flags_are_options_of_the_command(arguments):
    assert instructions("ENTRYPOINT") == ['["byline"]']  # with no shell to swallow SIGTERM
    real = {flag for option in COMMANDS[arguments[0]].params for flag in option.opts}
    assert {word for word in arguments if word.startswith("-")} <= real


def test_the_image_is_built_from_pinned_versions_and_source_alone():
    installs = re.findall(r"pip install[^&\n]*", IMAGE)
    assert installs
    assert all("-c constraints.txt" in install for install in installs)

    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    assert (rules[0], rules[-1]) == ("*", "**/*.byline")
    sent = [rule[1:] for rule in rules if rule[0] == "!"]
    assert all((ROOT / name).exists() for name in sent)
    copies = [line.split()[:-1] for line in instructions("COPY") if "--from" not in line]
    assert {name for copy in copies for name in copy} == {name.split("/")[0] for name in sent}


def test_workers_are_not_root():
    context = POD["securityContext"]
    assert instructions("USER") == [f"{context['runAsUser']}:{context['runAsGroup']}"]
    assert context["runAsNonRoot"]
    assert context["fsGroup"] == context["runAsGroup"] > 0
    assert context["seccompProfile"] == {"type": "RuntimeDefault"}
    assert CONTAINER["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert "user" not in COMPOSE["worker"]


def test_numba_has_a_writable_cache():
    [cache] = re.findall(r"NUMBA_CACHE_DIR=(\S+)", IMAGE)
    assert is_within(cache, COMPOSE["worker"]["tmpfs"])
    scratch = {each["name"] for each in POD["volumes"] if "emptyDir" in each}
    mounts = [each["mountPath"] for each in CONTAINER["volumeMounts"] if each["name"] in scratch]
    assert is_within(cache, mounts)


def test_each_worker_has_its_own_state_volume():
    worker = COMPOSE["worker"]
    unnamed = [each["target"] for each in worker["volumes"] if "source" not in each]
    assert is_within(worker["environment"]["BYLINE_STATE_DIR"], unnamed)
    assert unnamed == instructions("WORKDIR")[-1:]  # a new volume takes this folder's owner

    claims = {each["metadata"]["name"] for each in WORKERS["volumeClaimTemplates"]}
    mounts = [each["mountPath"] for each in CONTAINER["volumeMounts"] if each["name"] in claims]
    assert is_within(POD_VARIABLES["BYLINE_STATE_DIR"], mounts)


def test_the_model_is_where_workers_look():
    [mount] = [each for each in COMPOSE["worker"]["volumes"] if each["type"] == "bind"]
    assert COMPOSE["worker"]["command"][-2:] == ["--model", mount["target"]]
    [copy] = instructions("COPY", (DEPLOY / "kubernetes/model.Dockerfile").read_text())
    assert CONTAINER["args"][-2:] == ["--model", copy.split()[-1]]
    assert [image["name"] for image in KUSTOMIZATION["images"]] == [CONTAINER["image"]]


def test_workers_have_time_to_stop():
    assert POD["terminationGracePeriodSeconds"] > STOPPING_TIME
    assert int(COMPOSE["worker"]["stop_grace_period"].removesuffix("s")) > STOPPING_TIME


def test_compose_publishes_on_loopback_only():
    for service in COMPOSE.values():
        assert "network_mode" not in service
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])


def test_compose_workers_reach_the_kafka_that_the_tests_use():
    kafka = COMPOSE["kafka"]
    version = kafka["image"].removeprefix("apache/kafka:")
    assert f"<version>{version}</version>" in (DEPLOY / "local-kafka/pom.xml").read_text()
    advertised = re.findall(r"://([^,]+)", kafka["environment"]["KAFKA_ADVERTISED_LISTENERS"])
    assert COMPOSE["worker"]["environment"]["BYLINE_BROKER"] in advertised
    assert kafka["volumes"] == [f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}"]


def test_compose_checks_a_real_route_and_port():
    worker = COMPOSE["worker"]
    port, check = worker["environment"]["BYLINE_PORT"], worker["healthcheck"]["test"][-1]
    assert worker["ports"] == [f"127.0.0.1::{port}"]  # a fixed host port would bar scaling
    ast.parse(check)
    assert f'"127.0.0.1:{port}"' in check
    assert re.search(r'"GET", "(.*)"', check)[1] in routes()


@pytest.mark.parametrize(
    ("probe", "route"),
    [("startupProbe", "/healthz"), ("livenessProbe", "/healthz"), ("readinessProbe", "/readyz")],
)
def test_probes_use_real_routes_and_the_port(probe, route):
    [port] = CONTAINER["ports"]
    assert CONTAINER[probe]["httpGet"] == {"path": route, "port": port["name"]}
    assert route in routes()
    assert POD_VARIABLES["BYLINE_PORT"] == str(port["containerPort"])
    assert POD_VARIABLES["BYLINE_HOST"] == "0.0.0.0"  # the kubelet calls the pod's own address


def test_pods_advertise_a_name_that_resolves():
    name, port = WORKERS["serviceName"], POD_VARIABLES["BYLINE_PORT"]
    assert POD_VARIABLES["BYLINE_ADVERTISE"] == f"$(POD).{name}.$(NAMESPACE).svc:{port}"
    order = list(POD_VARIABLES)  # only an earlier variable is expanded
    assert {"POD", "NAMESPACE"} <= set(order[: order.index("BYLINE_ADVERTISE")])
    assert specs("Service")[name]["clusterIP"] == "None"
    assert specs("Service")[name]["publishNotReadyAddresses"]
    assert POD["enableServiceLinks"] is False


def test_services_and_the_budget_select_the_workers():
    labels = WORKERS["template"]["metadata"]["labels"]
    for service in specs("Service").values():
        assert service["selector"] == labels
        assert [port["targetPort"] for port in service["ports"]] == [CONTAINER["ports"][0]["name"]]
    [budget] = specs("PodDisruptionBudget").values()
    assert budget["selector"] == WORKERS["selector"] == {"matchLabels": labels}


def test_secrets_come_from_the_user():
    assert "secretGenerator" not in KUSTOMIZATION
    assert all(each["kind"] != "Secret" for each in OBJECTS)
    assert POD_VARIABLES["BYLINE_TOKEN"] is COMPOSE["worker"]["environment"]["BYLINE_TOKEN"] is None
    secrets = {each["name"] for each in POD["volumes"] if "secret" in each}
    mounts = [each["mountPath"] for each in CONTAINER["volumeMounts"] if each["name"] in secrets]
    assert is_within(POD_VARIABLES["BYLINE_KAFKA_CONFIG"], mounts)
