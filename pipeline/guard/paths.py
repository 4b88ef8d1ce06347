"""Paths that are special by their name. Case is ignored, as some file systems ignore it."""

import re

_PROTECTED_NAME = re.compile(
    r"""(?: \.env(?:[._-].*)? | .*\.env | \.envrc | \.flaskenv | \.dev\.vars
      | .*\.(?:pem|key|crt|cer|cert|der|p8|p12|pfx|ppk|jks|keystore)
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)?(?:\.pub)?
      | \.ssh | sshd?_config(?:\.d)? | authorized_keys | known_hosts
      | \.gnupg | \.aws | \.kube | \.netrc | \.pgpass | \.pypirc | \.git-credentials
      | \.credentials\.json
    ) (?:~|\.(?:bak|old|orig))?""",
    re.VERBOSE | re.DOTALL,
)
_PROTECTED_PATH = re.compile(r"^/etc/ssh(?:/|$)|^/proc/.*/environ$|(?:^|/)\.codex/auth\.json$")
_TEMPLATE = re.compile(r"\.env(?:\.\w+)?\.(?:example|sample|template|dist)")

_STEERS_CI_OR_AGENTS = frozenset(
    {
        *(".github", "codeowners"),
        *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"),
        *(".agents", ".claude", ".codex", ".gemini", ".opencode", ".cursor", ".cursorrules"),
        *(".mcp.json", "opencode.json", "opencode.jsonc", "skill.md"),
    }
)


def is_protected(path: str) -> bool:
    """Environment files, keys, certificates and SSH configuration, but not `.env.example`."""
    path = path.casefold()
    names = (name for name in path.split("/") if not _TEMPLATE.fullmatch(name))
    return bool(_PROTECTED_PATH.search(path)) or any(map(_PROTECTED_NAME.fullmatch, names))


def needs_approval_to_push(path: str) -> bool:
    """Whether a change to this path of a repository could steer its CI, reviews or agents."""
    return not _STEERS_CI_OR_AGENTS.isdisjoint(path.casefold().split("/"))


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def from_root(path: str, root: str) -> str:
    """Relative if it is inside, so that the names of the folders above the project don't count."""
    return (path[len(root) :].lstrip("/") or ".") if is_within(path, root) else path
