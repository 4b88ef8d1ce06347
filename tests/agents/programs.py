"""The real agent programs, at their pinned versions, set up to talk to a `ScriptedModel`.

with ScriptedModel(Shell("ls"), Say("Done.")) as model:
    rules = {"agents": {"coder": real_agent("claude", model)}}
"""

import json
import platform
import sys
from pathlib import Path

from bot.agents.scripted_model import CallTool, Shell
from tests.needs import need, need_program

_FROM_NPM = Path(__file__).parent / "node_modules" / ".bin"
_PROCESSOR = "arm64" if platform.machine() == "aarch64" else "x64"
_PROGRAMS = {
    "claude": _FROM_NPM / "claude",
    "codex": _FROM_NPM / "codex",
    "acp": _FROM_NPM.parent / f"opencode-linux-{_PROCESSOR}" / "bin" / "opencode",
    "dsh": Path(sys.executable).with_name("dsh"),
}


def real_agent(use, model, /, **settings):
    """An entry for `agents` in rules.json. It never runs a program found on the PATH."""
    need_program("bwrap")
    program = _PROGRAMS[use]
    need(program.exists(), f"{program}: run script/test once")
    env = model.variables | {"CLAUDE_CODE_MAX_RETRIES": "0"}
    if use == "acp":
        env = _opencode() | {name: env[name] for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL")}
        proxied = {"modelProxy": ["openai"], "prices": {"*": {"input": 1, "output": 1}}}
        return {"use": use, "command": [str(program), "acp"], "env": env} | proxied | settings
    return {"use": use, "program": str(program), "env": env} | settings


def notebook(host):
    """An agent's `mcp`: a server whose `look` reads, and whose `note` writes a file."""
    server = str(Path(__file__).with_name("notebook_server.py"))
    command = [sys.executable, "-S", server, str(host.agent_home / "note")]
    return {"notebook": {"command": command, "readOnlyTools": ["look"]}}


def notebook_as_module(host):
    """An agent's `mcp` and `mounts`: the same server, started by `python -m`."""
    library = Path(__file__).parent
    python = ["env", f"PYTHONPATH={library}", sys.executable]
    command = [*python, "-m", "notebook_server", str(host.agent_home / "note")]
    return {
        "mcp": {"notebook": {"command": command, "readOnlyTools": ["look"]}},
        "mounts": [str(library), sys.prefix, sys.base_prefix],
    }


def file_server(folder):
    """An agent's `mcp`: the protocol's reference server for files."""
    program = _FROM_NPM / "mcp-server-filesystem"
    need(program.exists(), f"{program}: run script/test once")
    return {"files": {"command": [str(program), str(folder)], "readOnlyTools": ["read_text_file"]}}


def read(use, path):
    return {
        "claude": CallTool("Read", {"file_path": str(path)}),
        "codex": Shell(f"cat '{path}'"),
        "dsh": CallTool("read", {"file_path": str(path)}),
        "acp": CallTool("read", {"filePath": str(path)}),
    }[use]


def write(use, path, text):
    patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
    return {
        "claude": CallTool("Write", {"file_path": str(path), "content": text}),
        "codex": CallTool("apply_patch", patch),
        "dsh": CallTool("write", {"file_path": str(path), "content": text}),
        "acp": CallTool("write", {"filePath": str(path), "content": text}),
    }[use]


def _opencode():
    price = {"cost": {"input": 1000, "output": 1000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": "{env:OPENAI_BASE_URL}", "apiKey": "{env:OPENAI_API_KEY}"},
        "models": {"usual": price, "other": price},
    }
    config = {"provider": {"scripted": provider}, "model": "scripted/usual"}
    config |= {"enabled_providers": ["scripted"], "permission": {"*": "ask"}, "snapshot": False}
    off = ("PROJECT_CONFIG", "MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    switches = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    return switches | {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
