"""What people see of an agent's network: in a run's output, in `why` and in `doctor`."""

from tests.agents.turns import shell
from tests.needs import need_program
from tests.scripted import receipt


def test_a_refused_host_is_told_with_the_line_that_then_allows_it(github, autoloop, site):
    need_program("bwrap")
    need_program("curl")
    script = f"curl --silent --noproxy '' {site.url} >&2; printf %s \"$1\""
    answer = receipt(triage={"labels": ["bug"]})
    autoloop.env["AUTOLOOP_SANDBOX"] = "bubblewrap"
    autoloop.rules(agents={"triager": shell(script, answer, network=[]), "other": shell("true")})
    autoloop.restart()
    settings = "issues: {triage: {agent: triager, labels: [bug]}}"
    shop = github.create_repo("acme/shop", {".github/autoloop.yml": settings})

    issue = shop.open_issue("The cart is empty", by="outsider")
    autoloop.settle()

    assert (issue.labels, site.connections) == (["bug"], 0)
    for command in (["why", "R1"], ["why", f"acme/shop#{issue.number}"], ["runs", "R1"]):
        assert f'"network": ["{site.address}"]' in " ".join(autoloop.cli(*command).out.split())
    lines = autoloop.cli("doctor").out.splitlines()
    assert [line.split()[2] for line in lines if "network is open" in line] == ["other"]

    autoloop.rules(agents={"triager": shell(script, answer, network=[site.address])})
    shop.open_issue("The cart is full", by="outsider")
    autoloop.settle()

    assert site.connections == 1
    assert "refused" not in autoloop.cli("why", "R2").out
