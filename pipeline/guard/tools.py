"""The programs on the allow-list, and how each reads its arguments."""

from dataclasses import replace

from kernel.records import Record


class Tool(Record):
    """Options are listed in strings, with spaces between them."""

    builds: bool = False
    """Otherwise it only reads."""
    verbs: str = ""
    """A pattern for the first operand, if that is a subcommand."""
    tasks: str = ""
    """A pattern for every operand, if those are tasks."""
    refused: str = ""
    """Options that run, write or fetch something else, or never end."""
    takes_text: str = ""
    """Options whose value is no path."""
    takes_path: str = ""
    """Options whose value is a path, where it could be mistaken for a verb or a pattern."""
    bundles: bool = True
    """Whether `-ab` means `-a -b`, and `--out` may be short for `--output`."""


_GREP = Tool(
    takes_text="-e --regexp -A -B -C -m -d -D --after-context --before-context --context "
    "--max-count --include --exclude --exclude-dir --label --directories --devices",
    takes_path="-f --file --exclude-from",
    refused="-R --dereference-recursive",
)
_MAVEN = Tool(
    builds=True,
    tasks=r"clean|validate|(test-)?compile|(integration-)?test|package|verify|install"
    r"|dependency:(tree|list|resolve|analyze|go-offline)|spotless:(check|apply)"
    r"|(checkstyle|pmd|spotbugs):check|jacoco:(report|check|prepare-agent)|surefire:test",
    takes_text="-P --activate-profiles -T --threads -rf --resume-from -D --define",
    takes_path="-f --file -pl --projects -s --settings -l --log-file",
    bundles=False,
)
_GRADLE = Tool(
    builds=True,
    tasks=r"(.*:)?((build|test|check|assemble|compile|lint|spotless|ktlint|detekt|jacoco)\w*"
    r"|\w+Test|clean|classes|jar|war|bootJar|shadowJar|javadoc|tasks|projects|dependencies|help)",
    refused="-I --init-script --scan -t --continuous",
    takes_text="--tests -x --exclude-task --console --warning-mode --configuration --max-workers",
    takes_path="-p --project-dir",
    bundles=False,
)
_PACKAGES = Tool(
    builds=True,
    verbs="test|t|run|run-script|install|i|ci",
    refused="-g --global --location --script-shell --node-options",
    takes_text="--filter -F --workspace --loglevel --reporter",
    takes_path="--prefix -C --dir --cwd",
    bundles=False,
)

TOOLS = {
    **dict.fromkeys(
        ("ls", "cat", "head", "nl", "stat", "pwd", "cd", "realpath", "readlink", "cmp"), Tool()
    ),
    **dict.fromkeys(("echo", "true", "which", "basename", "dirname"), Tool()),
    "test": Tool(refused="-v"),  # bash runs what it finds in the index of `-v 'a[…]'`
    **dict.fromkeys(("wc", "du"), Tool(refused="--files0-from")),
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    "rg": Tool(
        refused="--pre --hostname-bin -z --search-zip -L --follow",
        takes_text="-e --regexp -g --glob --iglob -t --type -T --type-not -A -B -C -m -r -M -j -d "
        "--after-context --before-context --context --max-count --max-depth --replace",
        takes_path="-f --file --ignore-file",
    ),
    "find": Tool(
        refused="-exec -execdir -ok -okdir -delete -fls -fprint -fprint0 -fprintf -files0-from "
        "-L -follow",
        takes_text="-name -iname -path -ipath -wholename -regex -iregex -lname -printf -perm",
        bundles=False,
    ),
    "tail": Tool(refused="-f -F --follow"),
    "sort": Tool(refused="-o --output --compress-program --files0-from", takes_text="-t -k"),
    "cut": Tool(takes_text="-d --delimiter"),
    "diff": Tool(takes_text="-x --exclude -I"),
    "tree": Tool(refused="-o -R -l"),
    "file": Tool(refused="-C --compile -f --files-from"),
    "sed": Tool(verbs=r"(\d+|\$)(,(\d+|\$))?p"),
    "git": Tool(
        verbs="status|diff|log|show|blame|ls-files|rev-parse",
        refused="--output --ext-diff --no-index --show-signature --help",
        takes_text="-S -G --grep --author --format --pretty",
    ),
    **dict.fromkeys(("mvn", "mvnw"), _MAVEN),
    **dict.fromkeys(("gradle", "gradlew"), _GRADLE),
    **dict.fromkeys(("yarn", "pnpm"), _PACKAGES),
    "npm": replace(_PACKAGES, takes_text=f"{_PACKAGES.takes_text} -w"),
    "cargo": Tool(
        builds=True, verbs="build|test|check|clippy|fmt", refused="--config -Z", bundles=False
    ),
    "go": Tool(
        builds=True,
        verbs="build|test|vet",
        refused="-exec --exec -toolexec --toolexec -vettool --vettool",
        takes_text="-run -skip -bench",
        takes_path="-C",
        bundles=False,
    ),
    "dotnet": Tool(
        builds=True,
        verbs="build|test|restore",
        refused="-t -target --target",
        takes_text="--filter",
        bundles=False,
    ),
    # pytest empties the folder that `--basetemp` names.
    "pytest": Tool(builds=True, refused="--pastebin --basetemp", takes_text="-k -m"),
    "tsc": Tool(builds=True, refused="-w --watch", bundles=False),
    "eslint": Tool(builds=True, refused="--init", bundles=False),
    "prettier": Tool(builds=True, bundles=False),
}

PACKAGE_MANAGERS = ("npm", "yarn", "pnpm")
SEARCHERS = ("grep", "egrep", "fgrep", "rg")
