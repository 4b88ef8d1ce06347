"""The real Claude Code reads a failed job's log in its sandbox, and its mend goes live."""

import json
import re
from contextlib import closing

from bot.agents.scripted_model import Say
from bot.agents.scripted_wire import tool_results
from tests.agents.programs import read, real_agent, write
from tests.features.delivery.shop import Shop, Site
from tests.scripted import receipt

TOKEN = "ghp_" + "a1B2" * 9
LOG = "".join(f"2027-01-04T09:00:00.0000000Z test_{n:05} passed\n" for n in range(20_000))
LOG += f"token={TOKEN}\nFAILED: the price should be 4217\n"


def mend_from_the_log(model):
    """Script a model that reads what it is pointed to, and learns the right price only there."""
    asked = set()

    def step(request):
        sent, results = json.dumps(request), "".join(tool_results(request).values())
        for path in re.findall(r"/[\w/ .-]+/(?:input\.json|text-[\w-]+\.txt)", sent):
            if path not in asked:
                asked.add(path)
                return read("claude", path)
        code = re.search(r"working directory: (/[\w/.-]+)", sent, re.IGNORECASE)[1] + "/app.py"
        if "read" not in asked:
            asked.add("read")
            return read("claude", code)
        if "written" not in asked:
            asked.add("written")
            return write("claude", code, f"price = {re.search(r'should be (.{4})', results)[1]}\n")
        return Say(receipt("The log named the price.", change={"title": "Correct the price"}))

    model.script(*[step] * 30)


def test_a_failed_jobs_log_reaches_the_model_and_the_mend_goes_live(github, autoloop, model):
    autoloop.env["AUTOLOOP_SANDBOX"] = "bubblewrap"
    autoloop.rules(agents={"coder": real_agent("claude", model, network=[])})
    autoloop.restart()
    mend_from_the_log(model)
    with closing(Site()) as site:
        shop = Shop(github, autoloop, site)
        shop.deploys(repair={"agent": "coder"})
        pull = shop.open(files={"app.py": "price = 2\n"})
        run = pull.head.workflow(event="pull_request", branch=pull.branch)
        run.job("test", "failure", log=LOG)
        run.set("failure")

        pull.label("deliver", by="maintainer")
        autoloop.settle()

        assert "4217" not in json.dumps(model.requests[0])
        assert "token=" in "".join(model.results)
        assert TOKEN not in json.dumps(model.requests)
        assert any("+price = 4217" in comment.body for comment in pull.app_comments)

        pull.comment("/autoloop answer 1", by="maintainer")
        autoloop.settle()
        pull.check("test")
        autoloop.settle()
        shop.release(pull.merge_sha)

        assert (shop.why(pull)["proof"], shop.repo.read("app.py")) == ("live", "price = 4217\n")
        assert re.search(r"round 1 of 3.*Cost: \$", shop.comment(pull))
