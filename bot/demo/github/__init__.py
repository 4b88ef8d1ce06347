"""A stateful stand-in for GitHub: REST and git on loopback, signed webhooks, people who act.

It touches one temporary folder, the `git` program and loopback sockets, and imports nothing from
the rest of `bot`. Calls are synchronous and safe from any thread. A client needs `github.url` (the
API and git alike), `app_id`, `private_key` and `webhook_secret`; set `webhook_url` to get events.

    >>> github = GitHub()
    >>> shop = github.create_repo("acme/shop", {"app.py": "price = 1"}, writers=["maintainer"])
    >>> shop.protect(checks=["test"], approvals=1)
    >>> pull = shop.open_pull_request(by="outsider", files={"app.py": "price = 2"}, fork=True)
    >>> pull.label("deliver", by="maintainer")
    >>> run = pull.workflow("ci.yml")
    >>> job = run.job("test", "success")
    >>> run.set("success")
    >>> review = pull.review("APPROVED", by="maintainer")
    >>> sha = pull.merge(by="maintainer")
    >>> shop.deploy(sha, "in_progress").set("success")
    >>> pull.merged, shop.read("app.py"), pull.app_comments
    (True, 'price = 2', [])
    >>> github.close()

| To simulate | Look at |
|---|---|
| Pushes, tags, protection, deploys, renames | `Repo` |
| Labels, comments, reviews, the merge queue | `PullRequest`, `Issue` |
| Check runs, statuses, workflow runs | `pull.head` or `repo.at(ref)`, each a `Commit` |
| Errors, secondary limits, races | `github.faults` |
| Lost, doubled and late webhooks | `github.webhooks` |
| Withdrawn permissions | `github.installation(owner).permissions` |
| The limits of 5,000 requests and 500 writes an hour, and 80 writes a minute | `Installation` |
| A spent limit, expired tokens, suspension, removal | `GitHub` |
| Things that happened a while ago | `github.clock` |
| What the client asked | `github.requests`, a list of `Exchange` |

It is stricter than GitHub in two ways: a public repository needs a token too, and a token needs
the permission even for what is public in its own repositories.
"""

from bot.demo.github.checks import CheckRun, Commit
from bot.demo.github.deployments import Deployment
from bot.demo.github.git import Submodule
from bot.demo.github.issues import Comment, Issue
from bot.demo.github.messages import NO_ROUTE, Exchange, Refusal
from bot.demo.github.pulls import PullRequest
from bot.demo.github.repository import Repo
from bot.demo.github.simulator import GitHub
from bot.demo.github.workflows import WorkflowRun

__all__ = [
    "NO_ROUTE",
    "CheckRun",
    "Comment",
    "Commit",
    "Deployment",
    "Exchange",
    "GitHub",
    "Issue",
    "PullRequest",
    "Refusal",
    "Repo",
    "Submodule",
    "WorkflowRun",
]
