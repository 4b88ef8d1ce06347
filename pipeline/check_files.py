"""Which files decide whether tests and linters pass, judging by their paths.

The easiest way to turn a check green is to weaken it, so a person sees a repair that touches one of
these files. A file that may hold such settings among others, like `pyproject.toml`, counts.
"""

import re
from fnmatch import fnmatchcase

_TEST_FOLDERS = frozenset(
    {"test", "tests", "testing", "spec", "specs", "e2e", "cypress", "testdata", "fixtures"}
    | {"snapshots", "mocks", "golden", "testsuite", "unittest", "unittests"}
)
_TEST_WORDS = frozenset({"test", "tests", "spec", "specs", "unittest", "e2e", "cy", "tftest"})
_TEST_SUFFIXES = (".snap", ".ambr", ".golden", ".feature", ".bats", ".t")
_WORD = re.compile(r"e2e|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_TOOLS = re.compile(
    r"lint|pytest|conftest|coverage|codecov|mypy|pyright|flake8|ruff|bandit|isort|pre-commit"
    r"|prettier|biome|jest|vitest|mocha|karma|jasmine|playwright|cypress|nycrc|tsconfig|jsconfig"
    r"|golangci|staticcheck|clippy|rustfmt|nextest|rubocop|rspec|phpunit|phpstan|psalm|phpcs"
    r"|php-cs-fixer|checkstyle|spotbugs|detekt|scalafmt|clang-tidy|clang-format|shellcheck"
    r"|editorconfig|semgrep|sonar|codespell|cspell|typos|sqlfluff|credo|analysis_options"
)
_SOURCE_FILE = re.compile(r"[^.]+\.(?:py|[jt]sx?|go|rs|rb|java|kt|cs|php|c|cc|cpp|h|swift|md)")
_SETTINGS_FILES = (
    *("conftest.py", "noxfile.py", "setup.py", "setup.cfg", "tox.ini", "pyproject.toml"),
    *("package.json", "deno.json*", "vite.config.*", "angular.json", "composer.json"),
    *("cargo.toml", "deny.toml", "pom.xml", "*.gradle", "*.gradle.kts", "build.sbt", "mix.exs"),
    *("*.csproj", "directory.build.*", "*.runsettings", "cmakelists.txt", "build.bazel"),
    *("makefile", "gnumakefile", "*.mk", "justfile", "taskfile.y*ml", "rakefile", "jenkinsfile"),
    *(".travis.yml", ".gitlab-ci.yml", "azure-pipelines.yml", ".gitignore"),
)
_SETTINGS_FOLDERS = frozenset({"ci", ".ci", ".circleci", ".buildkite", ".cargo", ".husky"})
_SCRIPT_FOLDERS = frozenset({"script", "scripts", "bin", "tools", "hack"})


def weakens_checks(path: str, is_new: bool) -> bool:
    """Say whether a change to this file could make a check pass without mending anything.

    A new test can't. A new settings file can, since it takes the place of the defaults.
    """
    return _is_setting(path) or (not is_new and _is_test(path))


def _is_test(path: str) -> bool:
    *folders, name = path.split("/")
    in_folders = {word for folder in folders for word in _words(folder)}
    return (
        bool(in_folders & _TEST_FOLDERS)
        or bool(_words(name) & _TEST_WORDS)
        or name.endswith(_TEST_SUFFIXES)
    )


def _is_setting(path: str) -> bool:
    *folders, name = path.lower().split("/")
    if _SETTINGS_FOLDERS.intersection(folders):
        return True
    if any(fnmatchcase(name, pattern) for pattern in _SETTINGS_FILES):
        return True
    if _SCRIPT_FOLDERS.intersection(folders) and _words(name) & {"lint", "check", "ci"}:
        return True
    # `.eslintrc` and `jest.config.js` are settings, and `linter.py` is a project's own code.
    return bool(_TOOLS.search(name)) and not _SOURCE_FILE.fullmatch(name)


def _words(name: str) -> set[str]:
    """Split `test_cart.py`, `CartTest.java` or `__tests__` into its words, in lower case."""
    return {word.lower() for word in _WORD.findall(name)}
