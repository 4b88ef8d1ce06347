import yaml

from tests.admin.doctor.test_readiness import FILE, report, with_ci


def test_a_rule_that_is_wide_idle_or_always_blocked_gets_a_warning(github, installation):
    rules = {
        "sound": {"authors": ["dependabot"], "approved": True},
        "misspelt": {"authors": ["dependbot"], "approved": True},
        "wide": {"authors": ["dependabot"]},
    }
    repo = github.create_repo("acme/shop", {FILE: yaml.safe_dump({"deliver": {"auto": rules}})})
    with_ci(repo, "test").open_pull_request(by="dependabot[bot]")
    repo.protect(approvals=1)

    findings = report(installation)["shop"]["findings"]
    idle, wide, blocked = (each["text"] for each in findings if each["check"] == "auto")
    assert "`misspelt` lists nobody" in idle
    assert "(Apps that have: dependabot[bot])" in idle
    assert "`wide` lets its authors change any file" in wide
    assert "`wide` starts deliveries that are then blocked" in blocked
