"""How each engine is built and started, and which topics show its progress."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.stream.export import export
from tests.support.application import BYLINE
from tests.support.brokers import ROOT

QUIX_PYTHON = ROOT / ".venv/quix/bin/python"
# What outlives one collection is a cache entry, so it is promoted at once and not copied again.
JAVA_OPTIONS = os.environ.get(
    "BENCH_JAVA_OPTIONS",
    "-XX:+UseSerialGC -Xms8g -Xmx8g -Xmn256m -XX:MaxTenuringThreshold=0"
    " -XX:+UseTransparentHugePages -XX:+AlwaysPreTouch",
)


class Engine(NamedTuple):
    title: str
    command: Callable  # of the application, the case, the cache and a folder for state
    between: str = "-scored"  # after the application's name: the topic that repartitions
    markers: int = 0  # offsets at its end that a transaction takes, and no commit need pass
    copies: int = 1
    emits: bool = True


def _byline(app, _case, inputs, folder):
    own = "--topic", app.topic, "--model", inputs.model_path, "--state-dir", folder
    return [*BYLINE, "worker", *app.options, *own]


def _streams(commit_ms, app, case, inputs, folder):
    classes, model = _build(inputs)
    java = "java", *JAVA_OPTIONS.split(), "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    job = app.cluster.broker, app.name, app.topic, model, folder, case.keying, commit_ms
    # RocksDB and lz4 unpack their native libraries, which a killed JVM would leave behind.
    return [*java, f"-Djava.io.tmpdir={app.folder}", "-cp", classes, "peer.Main", *job]


@cache
def _build(inputs):
    """The class path and the exported model."""
    out, source = inputs.folder / "kafka-streams", Path(__file__).with_name("kafka-streams")
    built, changed = out / "built", max(path.stat().st_mtime for path in source.rglob("*"))
    if not built.exists() or built.stat().st_mtime < changed:
        goals = "compiler:compile", "dependency:copy-dependencies"
        maven = "mvn", "-q", "-B", "-f", source / "pom.xml", f"-Dout={out}"
        subprocess.run([*maven, *goals], check=True, stdout=sys.stderr)
        built.touch()
    return f"{out}/classes:{out}/dependency/*", export(inputs.model, out / "model.bin")


def _peer(python, module, app, case, inputs, folder):
    if not Path(python).exists():
        raise SystemExit(f"{python} is missing; `make .venv/quix/installed` creates it")
    job = app.cluster.broker, app.name, app.topic, inputs.model_path, folder, case.keying, case.form
    return [python, "-m", f"benchmarks.stream.{module}", *job]


def _floor(app, *_):
    return [
        sys.executable,
        "-m",
        "benchmarks.stream.floor",
        app.cluster.broker,
        app.name,
        app.topic,
    ]


ENGINES = {
    "byline": Engine("byline", _byline, ".evidence"),
    "streams": Engine("Kafka Streams", partial(_streams, 100), "-scored-repartition", 1),
    "streams-1s": Engine(
        "Kafka Streams, 1 s commits", partial(_streams, 1000), "-scored-repartition", 1
    ),
    "quix": Engine("Quix Streams", partial(_peer, QUIX_PYTHON, "quix_peer"), markers=1),
    "faust": Engine("Faust", partial(_peer, sys.executable, "faust_peer")),
    "floor": Engine("bare consume loop", _floor, emits=False),
    "byline-2": Engine("byline, two workers", _byline, ".evidence", copies=2),
}
