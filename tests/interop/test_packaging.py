"""The project works outside its checkout."""

import json
import sys
import tarfile
import zipfile

from support import SEARCH, run

from harness.paths import ROOT, TARGET
from harness.processes import preflight

# A debug build in a folder that is kept, so that the dependencies are compiled once.
BUILD = {"CARGO_TARGET_DIR": str(TARGET / "packaging"), "CARGO_PROFILE_DEV_DEBUG": "false"}


def assert_works(binary, http, tmp_path):
    assert json.loads(run(binary, "decide", stdin=json.dumps(SEARCH), cwd=tmp_path))["decision"] == "allow"
    with preflight("serve", tmp_path / "data", binary=binary) as server:
        assert "Playground" in http.get(f"{server.url}/docs").text
        assert http.get(f"{server.url}/v1/capabilities/tavily.search").status_code == 200


def test_cargo_install_from_git(http, tmp_path):
    install = ["cargo", "install", "--git", ROOT.as_uri(), "agent-preflight", "--locked", "--debug", "--root", tmp_path]
    run(*install, cwd=tmp_path, env=BUILD)
    assert_works(tmp_path / "bin/preflight", http, tmp_path)


def test_the_packaged_crates_build(http, tmp_path):
    run(
        "cargo",
        "package",
        "--workspace",
        "--exclude=preflight-python",
        "--no-verify",
        "--allow-dirty",
        "--target-dir",
        tmp_path,
    )
    for crate in (tmp_path / "package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(tmp_path / "crates", filter="data")
    crates = {folder.name.rsplit("-", 1)[0]: folder for folder in (tmp_path / "crates").iterdir()}
    cli = crates.pop("agent-preflight")
    patches = [f'--config=patch.crates-io.{name}.path="{folder}"' for name, folder in crates.items()]
    run("cargo", "build", *patches, cwd=cli, env=BUILD)
    assert_works(TARGET / "packaging/debug/preflight", http, tmp_path)


def test_the_wheel_works_in_an_environment_with_nothing_else(tmp_path):
    (wheel,) = (TARGET / "wheels").glob("agent_preflight-*-abi3-*.whl")
    assert {"agent_preflight/py.typed", "agent_preflight/_native.pyi"} < set(zipfile.ZipFile(wheel).namelist())
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", "--no-index", wheel)
    agent = (ROOT / "examples/python/agent.py").read_text()
    first, reused, _, refused, totals = run(tmp_path / "bin/python", "-I", "-c", agent, cwd=tmp_path).splitlines()
    assert first == reused and "$0.004 of the budget is left" in refused and "'spent_usd': 0.016" in totals
