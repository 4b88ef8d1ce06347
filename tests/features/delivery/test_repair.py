"""Deliveries that clear their own obstacles, with real git and scripted agents."""

from tests.features.missions.agents import DONE, Crew, writes
from tests.scripted import receipt

CODER = """
repair = context["repair"]
if any("W291" in pathlib.Path(check["log_files"][0]).read_text() for check in repair["checks"]):
    pathlib.Path("tax.py").write_text("rate = 19\\n")
if any("unchecked" in finding["text"] for finding in repair["findings"]):
    pathlib.Path("refund.py").write_text("require_login()\\nrefund()\\n")
if repair["conflict"]:
    pathlib.Path("app.py").write_text("price = 4\\n")
"""
FINDING = {"text": "Refunds are unchecked.", "path": "refund.py", "line": 1, "blocking": True}
REVIEWER = f"""
refund = pathlib.Path("refund.py")
if refund.exists() and "require_login" not in refund.read_text():
    reply["message"] = {receipt(review={"verdict": "block", "findings": [FINDING]})!r}
"""


class Ci:
    """Runs one workflow on each new head or attempt. Its jobs judge the commit's files."""

    def __init__(self, repo, flaky):
        self._repo, self._flaky, self._runs = repo, flaky, {}

    def run(self, pull):
        run = self._runs.get(pull.head_sha)
        if run is None:
            run = pull.head.workflow(event="pull_request", branch=pull.branch)
            self._runs[pull.head_sha] = run
        elif run.state != "queued":
            return
        files = self._repo.git.text("ls-tree", "--name-only", pull.head_sha).split()
        untidy = "tax.py" in files and " \n" in self._repo.read("tax.py", pull.branch)
        failures = {
            "e2e": "Timed out" if pull is self._flaky and run.attempt == 1 else "",
            "lint": "tax.py:1: W291 trailing whitespace" if untidy else "",
        }
        if "uv.lock" in files:
            failures["audit"] = "A dependency has a new advisory"
        for name, log in failures.items():
            run.job(name, "failure" if log else "success", log=log)
        run.set("failure" if any(failures.values()) else "success")


def mentions(pull):
    return [comment.body for comment in pull.app_comments if "@maintainer" in comment.body]


def test_of_a_mornings_obstacles_only_the_bases_failure_needs_a_person(shop, autoloop, tmp_path):
    crew = Crew(tmp_path)
    crew.hire(autoloop)
    crew.coder.says(DONE, CODER)
    crew.reviewer.says(receipt(review={"verdict": "pass"}), REVIEWER)
    repair = {"agent": "coder", "approve": "risky"}
    shop.deploys(checks=["e2e"], rerun={"checks": ["e2e", "audit"]}, repair=repair)
    flaky = shop.open(files={"cart.py": "items = []\n"})
    untidy = shop.open(files={"tax.py": "rate = 19 \n"})
    conflicting = shop.open(files={"app.py": "price = 2\n"})
    faulty = shop.open(files={"refund.py": "refund()\n"})
    unlucky = shop.open(files={"uv.lock": "version = 1\n"})
    shop.repo.at(shop.repo.commit({"app.py": "price = 3\n"})).check("audit", "failure")
    mendable, ci = (flaky, untidy, conflicting, faulty), Ci(shop.repo, flaky)

    for pull in (*mendable, unlucky):
        pull.label("deliver", by="maintainer")
    for _ in range(7):
        for pull in (*mendable, unlucky):
            if not pull.merged:
                ci.run(pull)
        autoloop.settle()
        shop.release(shop.repo.head)

    assert [shop.why(pull)["proof"] for pull in mendable] == ["live"] * 4
    assert [mentions(pull) for pull in mendable] == [[]] * 4
    assert [shop.repo.read(path) for path in ("tax.py", "app.py", "refund.py")] == [
        "rate = 19\n",
        "price = 4\n",
        "require_login()\nrefund()\n",
    ]
    assert len(crew.coder.given) == 3
    assert "flaky" in shop.comment(flaky)
    assert "e2e" in autoloop.cli("status").out
    for pull, cause in (untidy, "`lint`"), (conflicting, "conflict"), (faulty, "finding"):
        [line] = [each for each in shop.comment(pull).splitlines() if "round 1 of 3" in each]
        assert cause in line
    assert shop.state(unlucky) == "blocked at checks"
    [told] = mentions(unlucky)
    assert "fails on `main` too" in told


def test_an_approved_repair_keeps_the_request_and_other_work_of_an_agent_ends_it(
    shop, autoloop, tmp_path
):
    crew = Crew(tmp_path)
    crew.hire(autoloop)
    crew.coder.says(DONE, writes({"note.txt": "repaired"})).says(DONE, writes({"note.txt": "more"}))
    settings = "deliver: {settle: 0, checks: [test], review: false, repair: {agent: coder}}\n"
    shop.repo.commit({".github/autoloop.yml": settings + "issues: {fix: {agent: coder}}\n"})
    pull = shop.open()
    pull.check("test", "failure")
    pull.label("deliver", by="maintainer")
    assert (shop.state(pull), len(mentions(pull))) == ("waiting at checks", 1)

    pull.comment("/autoloop answer 1", by="maintainer")
    assert shop.state(pull) == "waiting at checks"
    assert "with a yes from maintainer" in shop.comment(pull)

    pull.comment("/autoloop fix Say more.", by="maintainer")
    autoloop.settle()
    pull.check("test")
    assert (shop.repo.read("note.txt", pull.branch), shop.state(pull)) == ("more", "withdrawn")
