"""The fields that autoloop uses from GitHub's webhooks and API answers."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _seconds(value: object) -> object:
    return datetime.fromisoformat(value).timestamp() if isinstance(value, str) else value


def _short_enough(login: str) -> str:
    if len(login.removesuffix("[bot]")) > 100:
        raise ValueError("a login has at most 100 characters")
    return login


Moment = Annotated[float, BeforeValidator(_seconds)]
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class ApiModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Numbered(ApiModel):
    id: Id


class User(ApiModel):
    # Logins appear unescaped in our messages, so only GitHub's characters are allowed. The length
    # is checked separately: a count in the pattern would copy Unicode's tables for each character,
    # which takes 10 MB.
    login: Annotated[str, Field(pattern=r"^[\w.-]+(\[bot\])?$"), AfterValidator(_short_enough)]
    type: str = "User"

    @model_validator(mode="before")
    @classmethod
    def _mark_apps(cls, user: object) -> object:
        """Add `[bot]` to an app's login that lacks it, as Copilot's does.

        Only logins are stored, so the login alone must show that it is an app's.
        """
        match user:
            case {"type": "Bot", "login": str(login)} if not login.endswith("[bot]"):
                return {"type": "Bot", "login": f"{login}[bot]"}
        return user

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


GHOST = User(login="ghost")
"""The user that GitHub shows in place of a deleted account. The API sometimes gives null."""


class Actor(ApiModel):
    """An account as GraphQL shows it."""

    kind: str = Field(alias="__typename")
    login: str


def login_of(actor: Actor | None) -> str:
    """Return the login as REST spells it. GraphQL drops `[bot]`, and names no deleted user."""
    return User(login=actor.login, type=actor.kind).login if actor else GHOST.login


Someone = Annotated[User, BeforeValidator(lambda user: user or GHOST)]


class App(ApiModel):
    id: Id
    slug: str = ""


class Label(ApiModel):
    name: str


class RepositoryName(ApiModel):
    id: Id
    full_name: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")


class Repository(RepositoryName):
    default_branch: str
    clone_url: str
    html_url: str
    private: bool = False
    archived: bool = False
    allow_squash_merge: bool = True
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True
    squash_merge_commit_title: str = "COMMIT_OR_PR_TITLE"
    squash_merge_commit_message: str = "COMMIT_MESSAGES"
    merge_commit_title: str = "MERGE_MESSAGE"
    merge_commit_message: str = "PR_TITLE"


class Posting(ApiModel):
    """The fields that issues and pull requests share."""

    number: Id
    title: str = ""
    body: str | None = None
    state: str = "open"
    user: Someone = GHOST
    labels: tuple[Label, ...] = ()
    html_url: str = ""
    created_at: Moment = 0
    updated_at: Moment = 0

    def has_label(self, name: str) -> bool:
        return any(label.name.casefold() == name.casefold() for label in self.labels)


class Issue(Posting):
    pull_request: ApiModel | None = None
    """Set if this is a pull request, since the routes for issues return those too."""


class BranchEnd(ApiModel):
    """The head or the base of a pull request."""

    ref: str
    sha: Sha
    repo: RepositoryName | None = None
    """None for a fork that was deleted."""


class StackBase(ApiModel):
    ref: str


class Stack(ApiModel):
    position: int = 1
    base: StackBase | None = None
    """The branch that the whole stack is to be merged into."""


class PullRequest(Posting):
    node_id: str = ""
    head: BranchEnd
    base: BranchEnd
    draft: bool = False
    merged_at: Moment | None = None
    merged_by: User | None = None
    merge_commit_sha: str | None = None
    """Until the pull request is merged, this is a trial merge that is on no branch."""
    mergeable: bool | None = None
    mergeable_state: str = "unknown"
    maintainer_can_modify: bool = False
    stack: Stack | None = None


class IssueComment(ApiModel):
    id: Id
    body: str = ""
    user: Someone = GHOST
    html_url: str = ""
    issue_url: str = ""
    created_at: Moment = 0
    updated_at: Moment = 0
    node_id: str = ""
    pull_request_review_id: Id | None = None
    """Set for a comment on a line, which has the same shape otherwise."""


class IssueEvent(ApiModel):
    id: Id
    event: str
    actor: Someone = GHOST
    label: Label | None = None
    created_at: Moment


class Review(ApiModel):
    id: Id
    user: Someone = GHOST
    state: str
    body: str | None = None
    commit_id: str | None = None
    node_id: str = ""
    submitted_at: Moment | None = None
    """None while the review is pending."""
