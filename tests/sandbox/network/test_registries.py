"""The real uv and npm install from a registry on the host's loopback, as a mission's `setup`."""

import io
import json
import shutil
import sys
import tarfile
import zipfile
from base64 import b64encode
from hashlib import sha512
from pathlib import Path

import pytest

from bot.agents.command_runner import CommandRunner
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Policy
from tests.agents.turns import shell
from tests.needs import need, need_program


def python_project(folder, site, url):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("lamp.py", "")
        info = "lamp-1.0.dist-info"
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: lamp\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    name = "lamp-1.0-py3-none-any.whl"
    site.files[f"/{name}"] = wheel.getvalue()
    site.files["/simple/lamp/"] = f'<a href="/{name}">{name}</a>'.encode()
    (folder / "pyproject.toml").write_text(f"""
        project = {{name = "shop", version = "1", dependencies = ["lamp"]}}
        tool.uv.index = [{{url = "{url}/simple", default = true}}]
    """)
    uv = shutil.which("uv") or Path(__file__).parents[3] / ".tools/bin/uv"
    need(Path(uv).exists(), "uv: run script/test once")
    env = {"PATH": f"{Path(uv).parent}:/usr/bin:/bin", "UV_HTTP_RETRIES": "0"}
    env["UV_PYTHON"] = str(Path(sys.executable).resolve())
    return "uv sync", {"env": env, "mounts": [sys.base_prefix]}, ".venv/lib/*/site-packages/lamp.py"


def node_project(folder, site, url):
    need_program("npm")
    tarball, manifest = io.BytesIO(), b'{"name": "lamp", "version": "1.0.0"}'
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(manifest)
        archive.addfile(member, io.BytesIO(manifest))
    site.files["/lamp.tgz"] = tarball.getvalue()
    project = {"name": "shop", "dependencies": {"lamp": "1.0.0"}}
    integrity = f"sha512-{b64encode(sha512(tarball.getvalue()).digest()).decode()}"
    lamp = {"version": "1.0.0", "resolved": f"{url}/lamp.tgz", "integrity": integrity}
    lock = {"lockfileVersion": 3, "packages": {"": project, "node_modules/lamp": lamp}}
    (folder / "package.json").write_text(json.dumps(project))
    (folder / "package-lock.json").write_text(json.dumps(lock))
    (folder / ".npmrc").write_text(f"registry={url}\nfetch-retries=0\nupdate-notifier=false\n")
    return "npm ci", {}, "node_modules/lamp/package.json"


async def set_up(host, command, **settings):
    agent = AgentSettings.model_validate(shell("true", **settings))
    runner = CommandRunner(agent, host.operator, Policy(str(host.worktree), "autonomous"))
    return await runner.set_up(command, 80)


@pytest.mark.parametrize("project", [python_project, node_project])
@pytest.mark.parametrize("name", ["127.0.0.1", "registry.test"])
async def test_packages_come_from_a_listed_registry(host, site, project, name):
    command, settings, installed = project(host.worktree, site, f"http://{name}:{site.port}")
    finished = await set_up(host, command, network=[site.address, "registry.test"], **settings)
    assert finished.exit_code == 0, finished.tail
    assert list(host.worktree.glob(installed))


@pytest.mark.parametrize("project", [python_project, node_project])
async def test_a_registry_that_is_not_listed_fails_with_the_line_to_add(host, site, project):
    command, settings, _ = project(host.worktree, site, f"http://registry.test:{site.port}")
    finished = await set_up(host, command, network=[], **settings)
    assert finished.exit_code != 0
    assert f'"network": ["registry.test:{site.port}"]' in finished.tail
    assert site.connections == 0
