"""Recognises commands that publish, change a database or destroy something, by their names."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum

from pipeline.guard.arguments import Arguments, read_arguments, unwrapped
from pipeline.guard.tools import PACKAGE_MANAGERS


class Limit(Enum):
    PUBLISHES = "it publishes something"
    CHANGES_DATABASE = "it may change a database"
    DESTROYS = "it is destructive"
    REMOVES = "it deletes files"


# Matched against the program and its operands, then its options, each followed by a space.
_COMMANDS = {
    Limit.CHANGES_DATABASE: r"""
        psql | mysql | mariadb | sqlite3 | mongo(sh|restore|import)? | redis-cli | sqlcmd
      | dropdb | createdb | pg_restore | flyway | liquibase | dbmate | goose | atlas
      | alembic\ (.*\ )?(upgrade|downgrade|stamp) | dotnet\ ef\ database | dotnet-ef\ database
      | (prisma|knex|sequelize(-cli)?|typeorm|drizzle-kit|diesel|(cargo\ )?sqlx|supabase|flask)
        \ (.*\ )?(migrat|db|database|seed|push|schema:)\S*
      | (python\S*\ )?(\S*manage\.py|django-admin)\ (flush|loaddata|dbshell)""",
    Limit.PUBLISHES: r"""
        git\ ((lfs|subtree)\ )?(push|send-pack|send-email)
      | (npm|pnpm|yarn(\ npm)?|bun|cargo|uv|poetry|hatch|flit|pdm|lerna|changeset|vsce)
        \ (publish|unpublish|deprecate|dist-tag|yank)
      | twine\ upload | (gem|helm|(dotnet\ )?nuget)\ push | (docker|podman)\ (.*\ )?(--)?push
      | gh(?!\ \S+\ (view|list|status|diff|checks)\ ) | scp | sftp | rsync\ (.*\ )?\S+:\S*
      | semantic-release | release-it | gh-pages | vercel
      | (netlify|firebase|wrangler|fly|flyctl|serverless|cdk|sam)\ deploy
      | (kubectl|terraform|tofu)\ apply | helm\ (install|upgrade)""",
    Limit.DESTROYS: r"""
        shred | dd | mkfs\S* | truncate | kill | pkill | killall | shutdown | reboot
      | (chmod|chown)\ .*(-R|--recursive) | (find|rsync)\ .*-delete
      | git\ (clean|restore|rm|filter-branch|filter-repo|stash\ (drop|clear)|reflog\ expire)
      | git\ (reset\ .*--hard | branch\ .*-D | (checkout|switch)\ (.*\ )?(--|\.|-f|--force))
      | (docker|podman)\ (\S+\ )?(rm|rmi|prune) | kubectl\ delete | (terraform|tofu)\ destroy""",
    Limit.REMOVES: "rm | rmdir | unlink | rimraf",
}
_TASK_WORDS = {
    Limit.CHANGES_DATABASE: r"migrate|migrations?|db|database|seeds?|flyway|liquibase|ecto",
    Limit.PUBLISHES: r"publish|deploy|release|push|upload",
}
_TASK_RUNNERS = re.compile(r"make|just|task|rake|rails|mix|composer|mvnw?|gradlew?|turbo|nx")
_INTERPRETERS = re.compile(r"python[\d.]*|node|tsx|ts-node|bun|deno|ruby|php|perl|(ba|z|da)?sh")
# As in `test:db`, `assembleRelease` and `test_migrate.py`.
_CHECKS = ("test", "lint", "check", "typecheck", "format")
_BUILDS = ("build", "assemble", "compile")
_WHAT_IS_BUILT = ("release", "db", "database", "migration", "migrations", "seeds")


def limits_of(argv: Sequence[str]) -> Iterator[Limit]:
    for command in unwrapped(argv):
        arguments = read_arguments(command)
        options = [name for name, _ in arguments.options] + ["--"] * ("--" in command)
        line = " ".join([arguments.program, *arguments.operands, *options, ""])
        for limit, pattern in _COMMANDS.items():
            if re.match(rf"({pattern})\ ", line, re.VERBOSE):
                yield limit
        for task in _tasks(arguments, is_first=command is argv):
            yield from limits_of_task(task)


def limits_of_task(task: str) -> Iterator[Limit]:
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", task)]
    if words and words[0] in _BUILDS:  # but `buildAndPublish` does publish
        words = [word for word in words if word not in _WHAT_IS_BUILT]
    if words and words[0] not in _CHECKS and words[-1] != "test":
        for limit, pattern in _TASK_WORDS.items():
            if any(re.fullmatch(pattern, word) for word in words):
                yield limit


def _tasks(arguments: Arguments, is_first: bool) -> Sequence[str]:
    """The names that say what a script or a task does."""
    program, operands = arguments.program, arguments.operands
    if program in PACKAGE_MANAGERS:
        if arguments.verb == "workspace":
            return operands[2:4]
        return operands[1:2] if arguments.verb in ("run", "run-script") else operands[:1]
    if program.startswith("gradle"):
        return [task.rpartition(":")[2] for task in operands]  # without its project
    if _TASK_RUNNERS.fullmatch(program):
        return operands
    if _INTERPRETERS.fullmatch(program) and not arguments.values("-c", "-e", "-m"):
        return [operand.rpartition("/")[2] for operand in operands[:2]]
    return [program] if is_first else []
