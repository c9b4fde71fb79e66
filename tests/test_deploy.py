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
[TRAINER] = specs("Deployment").values()
WORKLOADS = {"worker": WORKERS, "trainer": TRAINER}

for_each_command = pytest.mark.parametrize("command", WORKLOADS)


def pod(command):
    return WORKLOADS[command]["template"]["spec"]


def container(command):
    [only] = pod(command)["containers"]
    return only


def pod_variables(command):
    return {each["name"]: each.get("value") for each in container(command)["env"]}


def mounts(command, kind):
    """Where a pod's volumes of one kind are mounted."""
    names = {each["name"] for each in pod(command)["volumes"] if kind in each}
    return [
        each["mountPath"] for each in container(command)["volumeMounts"] if each["name"] in names
    ]


def variables_of(command):
    return {option.envvar for option in COMMANDS[command].params}


def instructions(name):
    return re.findall(rf"^{name} (.*)", IMAGE, re.MULTILINE)


def routes():
    """The paths that the services' source gives to aiohttp's `get` or `add_get`."""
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


@for_each_command
def test_variables_are_options_of_the_command(command):
    assert {*COMPOSE[command]["environment"]} <= variables_of(command)
    assert {*pod_variables(command)} - {"POD", "NAMESPACE"} <= variables_of(command)
    assert pod(command)["enableServiceLinks"] is False  # or Services would add their own


def test_documented_variables_are_options():
    named = set(re.findall(r"BYLINE_[A-Z_]+", (ROOT / "docs/deployment.md").read_text()))
    assert named
    assert named <= variables_of("worker") | variables_of("trainer")


@for_each_command
def test_containers_run_the_command_from_one_image(command):
    assert instructions("ENTRYPOINT") == ['["byline"]']  # with no shell to swallow SIGTERM
    assert COMPOSE[command]["command"] == container(command)["args"] == [command]
    assert COMPOSE[command]["build"] == {"context": "..", "dockerfile": "deploy/Dockerfile"}
    assert [image["name"] for image in KUSTOMIZATION["images"]] == [container(command)["image"]]


def test_workers_follow_the_models_topic():
    assert "BYLINE_MODEL" in variables_of("worker")
    assert "BYLINE_MODEL" not in COMPOSE["worker"]["environment"] | pod_variables("worker")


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


@for_each_command
def test_containers_have_no_privileges(command):
    context = pod(command)["securityContext"]
    assert instructions("USER") == [f"{context['runAsUser']}:{context['runAsGroup']}"]
    assert context["runAsNonRoot"]
    assert context["fsGroup"] == context["runAsGroup"] > 0
    assert context["seccompProfile"] == {"type": "RuntimeDefault"}
    assert pod(command)["automountServiceAccountToken"] is False
    assert container(command)["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }

    service = COMPOSE[command]
    assert "user" not in service
    assert service["read_only"]
    assert service["cap_drop"] == ["ALL"]
    assert service["security_opt"] == ["no-new-privileges:true"]


@for_each_command
def test_numba_has_a_writable_cache(command):
    [cache] = re.findall(r"NUMBA_CACHE_DIR=(\S+)", IMAGE)
    assert is_within(cache, COMPOSE[command]["tmpfs"])
    assert is_within(cache, mounts(command, "emptyDir"))


@pytest.mark.parametrize(("command", "gibibytes"), [("worker", 1), ("trainer", 3)])
def test_memory_is_reserved_and_limited(command, gibibytes):
    resources = container(command)["resources"]
    assert resources["requests"]["memory"] == resources["limits"]["memory"] == f"{gibibytes}Gi"
    assert COMPOSE[command]["mem_limit"] == f"{gibibytes}g"


def test_each_worker_has_its_own_state_volume():
    worker = COMPOSE["worker"]
    unnamed = [each["target"] for each in worker["volumes"] if "source" not in each]
    assert is_within(worker["environment"]["BYLINE_STATE_DIR"], unnamed)
    assert unnamed == instructions("WORKDIR")[-1:]  # a new volume takes this folder's owner

    claims = {each["metadata"]["name"] for each in WORKERS["volumeClaimTemplates"]}
    claimed = [each for each in container("worker")["volumeMounts"] if each["name"] in claims]
    assert is_within(
        pod_variables("worker")["BYLINE_STATE_DIR"], [each["mountPath"] for each in claimed]
    )


def test_one_trainer_runs_at_a_time():
    assert (TRAINER["replicas"], TRAINER["strategy"]) == (1, {"type": "Recreate"})


@for_each_command
def test_containers_have_time_to_stop(command):
    assert pod(command)["terminationGracePeriodSeconds"] > STOPPING_TIME
    assert int(COMPOSE[command]["stop_grace_period"].removesuffix("s")) > STOPPING_TIME


def test_compose_publishes_on_loopback_only():
    for service in COMPOSE.values():
        assert "network_mode" not in service
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])


@for_each_command
def test_compose_reaches_the_kafka_that_the_tests_use(command):
    kafka = COMPOSE["kafka"]
    version = kafka["image"].removeprefix("apache/kafka:")
    assert f"<version>{version}</version>" in (DEPLOY / "local-kafka/pom.xml").read_text()
    advertised = re.findall(r"://([^,]+)", kafka["environment"]["KAFKA_ADVERTISED_LISTENERS"])
    assert COMPOSE[command]["environment"]["BYLINE_BROKER"] in advertised
    assert kafka["volumes"] == [f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}"]


@for_each_command
def test_compose_waits_for_life_and_not_for_a_model(command):
    service = COMPOSE[command]
    port, check = service["environment"]["BYLINE_PORT"], service["healthcheck"]["test"][-1]
    assert service["ports"] == [f"127.0.0.1::{port}"]  # a fixed host port would bar scaling
    ast.parse(check)
    assert f'"127.0.0.1:{port}"' in check
    assert re.search(r'"GET", "(.*)"', check)[1] == "/healthz"


@for_each_command
@pytest.mark.parametrize(
    ("probe", "route"),
    [("startupProbe", "/healthz"), ("livenessProbe", "/healthz"), ("readinessProbe", "/readyz")],
)
def test_probes_use_real_routes_and_the_port(command, probe, route):
    [port], variables = container(command)["ports"], pod_variables(command)
    assert container(command)[probe]["httpGet"] == {"path": route, "port": port["name"]}
    assert route in routes()
    assert variables["BYLINE_PORT"] == str(port["containerPort"])
    assert variables["BYLINE_HOST"] == "0.0.0.0"  # the kubelet calls the pod's own address


def test_workers_advertise_a_name_that_resolves():
    variables = pod_variables("worker")
    name, port = WORKERS["serviceName"], variables["BYLINE_PORT"]
    assert variables["BYLINE_ADVERTISE"] == f"$(POD).{name}.$(NAMESPACE).svc:{port}"
    order = list(variables)  # only an earlier variable is expanded
    assert {"POD", "NAMESPACE"} <= set(order[: order.index("BYLINE_ADVERTISE")])
    assert specs("Service")[name]["clusterIP"] == "None"
    assert specs("Service")[name]["publishNotReadyAddresses"]


def test_services_and_the_budget_select_the_workers_alone():
    labels = WORKERS["template"]["metadata"]["labels"]
    [port] = container("worker")["ports"]
    for service in specs("Service").values():
        assert service["selector"] == labels
        assert [each["targetPort"] for each in service["ports"]] == [port["name"]]
    [budget] = specs("PodDisruptionBudget").values()
    assert budget["selector"] == WORKERS["selector"] == {"matchLabels": labels}

    trainers = TRAINER["template"]["metadata"]["labels"]
    assert TRAINER["selector"] == {"matchLabels": trainers}
    assert not labels.items() <= trainers.items()


@for_each_command
def test_secrets_come_from_the_user(command):
    assert "secretGenerator" not in KUSTOMIZATION
    assert all(each["kind"] != "Secret" for each in OBJECTS)
    assert is_within(pod_variables(command)["BYLINE_KAFKA_CONFIG"], mounts(command, "secret"))


def test_the_token_comes_from_the_user():
    assert pod_variables("worker")["BYLINE_TOKEN"] is None
    assert COMPOSE["worker"]["environment"]["BYLINE_TOKEN"] is None
