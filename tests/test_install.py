"""A wheel and a git URL each give a whole byline. Dependencies come from this environment."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.application import byline, replayed
from tests.support.brokers import ROOT


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-build-isolation")


def from_wheel(folder):
    pip("wheel", ROOT, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


def from_git(folder):
    for name in ("models", "agents"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy", "--no-gpg-sign"]):
        run(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_train_replay_and_worker(app, source, training_files, stream_file, tmp_path, monkeypatch):
    site = tmp_path / "site"
    pip("install", source(tmp_path / "source"), "--target", site)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    where = (
        "import byline, byline_agents; print(byline.__file__, byline_agents.__file__, sep='\\n')"
    )
    assert all(
        line.startswith(f"{site}{os.sep}") for line in run(sys.executable, "-c", where).splitlines()
    )

    command, model = [sys.executable, site / "bin" / "byline"], tmp_path / "model"
    posts, labels = training_files
    byline(
        "train", posts, "--labels", labels, "--attribute", "pet", "--out", model, command=command
    )
    app.publish(stream_file, command=command)
    app.drain(worker := app.worker(model, command=command).ready())
    assert app.updates() == replayed(model, stream_file)
    assert "Latest label changes" in worker.get("/")[1]
    assert (site / "byline_agents/web/page/sign-in.html").is_file()
