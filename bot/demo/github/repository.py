"""A repository, and what people do to it. Someone whose login ends in `[bot]` is an app."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from bot.demo.github import commit_messages, installing, pushes
from bot.demo.github.app import Installation
from bot.demo.github.checks import Commit
from bot.demo.github.clock import stamp
from bot.demo.github.deployments import Deployment
from bot.demo.github.git import NO_COMMIT, Bare, Files
from bot.demo.github.issues import Comment, Issue, Label
from bot.demo.github.messages import Json, Refusal, invalid
from bot.demo.github.pulls import PullRequest
from bot.demo.github.rules import Rules
from bot.demo.github.workflows import WorkflowRun
from bot.demo.github.world import World, atomic


class Repo:
    def __init__(
        self,
        world: World,
        full_name: str,
        default_branch: str,
        private: bool,
        parent: Repo | None = None,
    ) -> None:
        self.world = world
        self.id = world.next_id()
        self.default_branch = default_branch
        self.private = private
        self.parent = parent
        self.archived = False
        self.free_plan = False  # If set, the routes for protection and rulesets answer 403.
        self.merge_methods = ["merge", "squash", "rebase"]
        self.message_settings = dict(commit_messages.DEFAULT_SETTINGS)
        self.push_workflows: list[str] = []  # files that run on a push to the default branch
        self.roles: dict[str, str] = {}  # read, triage, write, maintain or admin, by login
        origin = parent.git if parent else None
        self.git: Bare = Bare(world.folder / str(self.id), default_branch, origin)
        self.branches: dict[str, str] = {}
        self.activity: list[pushes.Push] = []
        self.rules: list[Rules] = []
        self.labels: dict[str, Label] = {}  # Keyed by name in lower case.
        self.issues: dict[int, Issue] = {}  # This includes pull requests.
        self.earlier_numbers = 0  # How many were opened before the simulation began.
        self.comments: dict[int, Comment] = {}
        self.commits: dict[str, Commit] = {}
        self.workflow_runs: list[WorkflowRun] = []
        self.deployments: list[Deployment] = []
        self._take_name(full_name)
        world.repos[self.id] = self

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def html_url(self) -> str:
        return f"{self.world.url}/{self.full_name}"

    @property
    def url(self) -> str:
        return f"{self.world.url}/repos/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.html_url}.git"

    @property
    def head(self) -> str:
        return self.branches[self.default_branch]

    @property
    @atomic
    def pull_requests(self) -> list[PullRequest]:
        return [issue for issue in self.issues.values() if isinstance(issue, PullRequest)]

    @property
    @atomic
    def installation(self) -> Installation | None:
        found = self.world.app.installation_of(self.owner)
        return found if found and self.id in found.repositories else None

    def can_write(self, login: str) -> bool:
        return self.roles.get(login) in ("write", "maintain", "admin")

    def review_counts(self, login: str) -> bool:
        """An app's review counts like a writer's, unless `roles` says that the app only reads."""
        if login.endswith("[bot]"):
            return self.roles.get(login) != "read"
        return self.can_write(login)

    def association(self, login: str) -> str:
        return "OWNER" if login == self.owner else "MEMBER" if login in self.roles else "NONE"

    @atomic
    def resolve(self, ref: str | None) -> str:
        """Return the commit of a branch, tag or hash. None stands for the default branch."""
        ref = ref or self.default_branch
        if sha := self.branches.get(ref) or self.git.find(f"{ref}^{{commit}}"):
            return sha
        raise Refusal(422, f"No commit found for SHA: {ref}")

    @atomic
    def at(self, ref: str | None = None) -> Commit:
        """Return a commit, for CI to report on."""
        sha = ref if ref and ref in self.commits else self.resolve(ref)
        return self.commits.setdefault(sha, Commit(self, sha))

    def read(self, path: str, ref: str | None = None) -> str | None:
        blob = self.git.find(f"{self.resolve(ref)}:{path}")
        return self.git.run("cat-file", "blob", blob).stdout.decode() if blob else None

    @atomic
    def commit(
        self,
        files: Files | None = None,
        *,
        by: str = "admin",
        branch: str | None = None,
        message: str = "Change some files",
        parent: str | None = None,
        author: str | None = None,
    ) -> str:
        """Push one commit, bypassing any protection. A new branch starts from the default one."""
        branch = branch or self.default_branch
        parent = parent or self.branches.get(branch) or self.branches.get(self.default_branch)
        if files is None:
            files = {f"change-{self.world.next_id()}.txt": "A change.\n"}
        sha = self.git.commit(parent, files, message, author or by, self.world.clock.now())
        pushes.move(self, branch, sha, by)
        self.start_push_workflows(branch)
        return sha

    def start_push_workflows(self, branch: str) -> None:
        """Queue a run of each of `push_workflows`, unless the new tip's message says to skip."""
        if branch != self.default_branch or not self.push_workflows:
            return
        if not commit_messages.skips_workflows(self.git.show(self.head).message):
            for file in self.push_workflows:
                self.at(self.head).workflow(file, "queued")

    @atomic
    def branch(self, name: str, ref: str | None = None, *, by: str = "admin") -> None:
        """Create a branch, or force it to another commit."""
        pushes.move(self, name, self.resolve(ref), by)

    @atomic
    def delete_branch(self, name: str, *, by: str = "admin") -> None:
        pushes.move(self, name, NO_COMMIT, by)

    @atomic
    def tag(
        self, name: str, ref: str | None = None, *, by: str = "admin", annotated: bool = False
    ) -> None:
        sha = self.resolve(ref)
        target = self.git.annotate(name, sha, by, self.world.clock.now()) if annotated else sha
        self.git.point(f"refs/tags/{name}", target)
        pushes.announce(self, f"refs/tags/{name}", NO_COMMIT, target, by, forced=False)

    @atomic
    def protect(
        self,
        branch: str | None = None,
        *,
        checks: Iterable[str] = (),
        checks_app: str | None = None,
        strict: bool = False,
        approvals: int = 0,
        resolve_threads: bool = False,
        merge_queue: bool = False,
        ruleset: bool = False,
        signatures: bool = False,
        locked: bool = False,
        pushers: tuple[str, ...] | None = None,
    ) -> None:
        """Add branch protection, or a ruleset. A merge queue always comes as a ruleset."""
        rules = Rules(
            id=self.world.next_id(),
            branch=branch or self.default_branch,
            checks=tuple(checks),
            checks_app=self.world.integration(checks_app)["id"] if checks_app else None,
            strict=strict,
            approvals=approvals,
            resolve_threads=resolve_threads,
            merge_queue=merge_queue,
            ruleset=ruleset or merge_queue,
            signatures=signatures,
            locked=locked,
            pushers=pushers,
        )
        self.rules.append(rules)

    def rules_for(self, branch: str) -> list[Rules]:
        enforced = [] if self.free_plan else self.rules
        return [rules for rules in enforced if fnmatchcase(branch, rules.branch)]

    @atomic
    def label(self, name: str, color: str = "ededed", description: str | None = None) -> Label:
        """Return the label of this name, and create it if it is new."""
        new = Label(self.world.next_id(), name, color, description)
        return self.labels.setdefault(name.lower(), new)

    @atomic
    def open_issue(
        self, title: str = "Something is wrong", body: str | None = None, *, by: str
    ) -> Issue:
        issue = Issue(self, by, title, body)
        issue.announce("opened", by)
        return issue

    @atomic
    def open_pull_request(
        self,
        *,
        by: str,
        files: Files | None = None,
        title: str = "Improve the shop",
        body: str | None = None,
        branch: str | None = None,
        base: str | None = None,
        fork: bool = False,
        draft: bool = False,
        maintainer_can_modify: bool = True,
    ) -> PullRequest:
        """Commit the files to a branch, and propose it. An existing branch needs no files."""
        source = self.fork(by=by) if fork else self
        base = base or self.default_branch
        branch = branch or f"change-{len(self.issues) + 1}"
        if files is not None or branch not in source.branches:
            parent = source.branches.get(branch, self.branches[base])
            source.commit(files, by=by, branch=branch, message=title, parent=parent)
        pull = PullRequest(self, by, title, body, source, branch, base)
        pull.draft, pull.maintainer_can_modify = draft, fork and maintainer_can_modify
        pull.announce("opened", by)
        return pull

    @atomic
    def stack(self, *pulls: PullRequest) -> None:
        """Link pull requests, lowest first, each based on the branch of the one before."""
        for pull in pulls:
            pull.stack = list(pulls)

    @atomic
    def deploy(
        self, ref: str | None = None, state: str | None = "success", environment: str = "production"
    ) -> Deployment:
        """Start a deployment with this status, or with none yet."""
        deployment = Deployment(self, ref or self.default_branch, environment)
        if state:
            deployment.set(state)
        return deployment

    @atomic
    def fork(self, *, by: str) -> Repo:
        if existing := self.world.find(f"{by}/{self.name}"):
            return existing
        fork = Repo(self.world, f"{by}/{self.name}", self.default_branch, self.private, self)
        fork.roles[by] = "admin"
        fork.git.point(f"refs/heads/{self.default_branch}", self.head)
        fork.branches[self.default_branch] = self.head
        return fork

    @atomic
    def rename(self, name: str, *, by: str = "admin") -> None:
        changes = {"repository": {"name": {"from": self.name}}}
        self._take_name(f"{self.owner}/{name}")
        self.world.announce(self, "repository", by, {"action": "renamed", "changes": changes})

    @atomic
    def transfer(self, owner: str, *, by: str = "admin", installed: bool = True) -> None:
        """Move the repository to another organisation.

        With `installed`, the repository joins the new owner's installation.
        """
        former = {"login": self.owner, "id": self.world.id_of(self.owner)}
        installing.remove(self)
        self.world.organizations.add(owner)
        self._take_name(f"{owner}/{self.name}")
        if installed:
            installing.add(self)
        changes = {"owner": {"from": {"organization": former}}}
        self.world.announce(self, "repository", by, {"action": "transferred", "changes": changes})

    @atomic
    def delete(self, *, by: str = "admin") -> None:
        self.world.announce(self, "repository", by, {"action": "deleted"})
        installing.remove(self)
        del self.world.repos[self.id]

    def _take_name(self, full_name: str) -> None:
        holder = self.world.find(full_name)
        if holder and holder is not self and holder.full_name.lower() == full_name.lower():
            raise invalid("Repository", "name already exists on this account")
        self.owner, self.name = full_name.split("/")
        self.world.names[full_name.lower()] = self.id

    def json(self) -> Json:
        return {
            "id": self.id,
            "node_id": f"R_{self.id}",
            "name": self.name,
            "full_name": self.full_name,
            "owner": self.world.user(self.owner),
            "private": self.private,
            "visibility": "private" if self.private else "public",
            "fork": self.parent is not None,
            "archived": self.archived,
            "disabled": False,
            "default_branch": self.default_branch,
            "url": self.url,
            "html_url": self.html_url,
            "clone_url": self.clone_url,
            "pushed_at": stamp(self.activity[-1].at if self.activity else None),
        }
