"""The demo's script. People act on the simulator, and autoloop's responses are printed."""

from collections.abc import Callable

from bot.demo.agent import CHANGELOG
from bot.demo.github import Issue, PullRequest, Repo
from bot.demo.installation import DemoInstallation
from bot.errors import Failure
from bot.features.delivery.views import find_delivery
from bot.store.queries import questions_about
from bot.terminal import print_text
from kernel.state import Card
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Ahead, Done, Step, Verdict
from pipeline.places import item_subject

INTRODUCTION = """\
Real: the service, its database, HTTP, git. Simulated: GitHub, CI, the deploy and the people.
The agents follow a script. Nothing leaves this machine."""


def tour(demo: DemoInstallation) -> str:
    """Take an issue to a live fix by way of one repair, and return the pull request's name."""
    shop = demo.create_shop()
    issue = _triage(demo, shop)
    pull = _fix(demo, issue)
    _repair(demo, pull)
    _deliver(demo, pull)
    return f"{shop.full_name}#{pull.number}"


def _triage(demo: DemoInstallation, shop: Repo) -> Issue:
    print_text("\nTriage")
    issue = shop.open_issue("Shipping was not free", "It says free from 50 on.", by="reporter")
    _say("reporter", f"opens #{issue.number}: {issue.title}")
    _answer(demo, issue, by="reporter")
    demo.until("the triage", lambda: issue.labels)
    _say("autoloop", f"labels it {', '.join(issue.labels)}")
    return issue


def _fix(demo: DemoInstallation, issue: Issue) -> PullRequest:
    print_text("\nFix")
    issue.comment("/autoloop fix", by="maintainer")
    _say("maintainer", "/autoloop fix")
    _answer(demo, issue, by="maintainer")
    pull = demo.until("the pull request", lambda: issue.repo.pull_requests)[0]
    _say("autoloop", f"opens the draft #{pull.number}: {pull.title}")
    return pull


def _answer(demo: DemoInstallation, issue: Issue, by: str) -> None:
    def asked() -> Card | None:
        stored = questions_about(demo.store, item_subject(issue.repo.id, issue.number))
        posted = "".join(comment.body for comment in issue.app_comments)
        still_open = (question.card for question in stored if question.open)
        return next((card for card in still_open if f"Q{card.number}:" in posted), None)

    card = demo.until("a question", asked)
    _say("autoloop", f"asks Q{card.number}: {demo.store.text(card.content.title)}")
    issue.comment(f"/autoloop answer Q{card.number} 1", by=by)
    _say(by, f"/autoloop answer Q{card.number} 1")


def _repair(demo: DemoInstallation, pull: PullRequest) -> None:
    print_text("\nDeliver")
    red, run = pull.head_sha, pull.head.workflow(event="pull_request", branch=pull.branch)
    pull.mark_ready(by="maintainer")
    pull.label("deliver", by="maintainer")
    _say("maintainer", "marks it ready, and adds the label deliver")
    demo.until("the delivery", lambda: _delivery(demo, pull))
    log = f"{CHANGELOG} has no entry for this change."
    run.job("test", "failure", log=log)
    run.set("failure")
    _say("CI", f"fails on {red[:7]}: {log}")
    _answer(demo, pull, by="maintainer")

    def is_followed() -> bool:
        delivery = _delivery(demo, pull)
        return delivery is not None and delivery.head not in (None, red)

    demo.until("the repair", is_followed)
    _say("autoloop", f"pushes the repair {pull.head_sha[:7]}")


def _deliver(demo: DemoInstallation, pull: PullRequest) -> None:
    pull.check("test", "in_progress")

    def step(name: Step, meanwhile: Callable[[], object] = lambda: None) -> None:
        def verdict() -> Verdict:
            delivery = _delivery(demo, pull)
            if delivery and delivery.status not in ("waiting", "delivered"):
                raise Failure(f"The delivery is {delivery.status}. {delivery.reason}")
            return getattr(delivery.steps, name) if delivery else Ahead()

        demo.until(f"the step {name} to begin", lambda: not isinstance(verdict(), Ahead))
        meanwhile()
        demo.until(f"the step {name} to end", lambda: isinstance(verdict(), Done))
        _say(name, f"{verdict().state}  {verdict().reason}".replace("`", ""))

    def go_live() -> None:
        demo.site.commit = pull.merge_sha or ""

    step("review")
    step("checks", lambda: pull.check("test", "success"))
    step("merge")
    step("deploy", lambda: pull.repo.deploy(pull.merge_sha))
    step("live", go_live)
    delivery = _delivery(demo, pull)
    if not (delivery and delivery.ended and delivery.ended.proof == "live"):
        raise Failure("The pull request was not proven live.")
    demo.until("the label `delivered`", lambda: "delivered" in pull.labels)


def _delivery(demo: DemoInstallation, pull: PullRequest) -> Delivery | None:
    return find_delivery(demo.store, item_subject(pull.repo.id, pull.number))


def _say(who: str, what: str) -> None:
    print_text(f"  {who:<11}{what}")
