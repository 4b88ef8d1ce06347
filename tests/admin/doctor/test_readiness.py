import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

FILE = ".github/autoloop.yml"


@pytest.fixture
def site():
    class Version(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.version.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Version) as server:
        server.url, server.version = f"http://127.0.0.1:{server.server_port}", "main"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def report(installation, place="acme"):
    rows = json.loads(installation.cli("doctor", place, "--json").out)["repositories"]
    return {row["repository"].partition("/")[2]: row for row in rows}


def failures(row):
    return {each["check"]: each["text"] for each in row["findings"] if each["state"] == "failed"}


def with_ci(repo, *names):
    pull = repo.open_pull_request(by="admin")
    for name in names:
        pull.head.check(name)
    return repo


def test_a_repository_that_is_ready_shows_each_step(github, installation, site):
    settings = f"deliver: {{deploy: {{environment: production}}, live: {{url: '{site.url}'}}}}"
    shop = with_ci(github.create_repo("acme/shop", {FILE: settings}), "test")
    shop.protect(checks=["test"])
    shop.deploy()
    site.version = shop.head
    github.create_repo("acme/.github", {FILE: "deliver: {checks: none}"})

    printed = installation.cli("doctor", "ACME/Shop")

    row = f"acme/shop yes valid - test squash production: success {shop.head[:7]}"
    assert (printed.status, printed.out.splitlines()[-1].split()) == (0, row.split())
    assert "acme/.github is visible" in printed.out
    assert all(each.method == "GET" or "access_tokens" in each.path for each in github.requests)


def test_each_repository_that_is_not_ready_says_why(github, installation, site):
    def repo(name, settings):
        return with_ci(github.create_repo(f"acme/{name}", {FILE: settings}), "test")

    repo("typo", "deliver: {cheks: [test]}")
    repo("method", "deliver: {merge: {method: rebase}}").merge_methods = ["squash"]
    repo("undeployed", "deliver: {deploy: {environment: prod}}").deploy(environment="staging")
    repo("workflow", "deliver: {deploy: {workflow: ship.yml}}")
    repo("vague", f"deliver: {{live: {{url: '{site.url}'}}}}")
    repo("unreviewed", "deliver: {review: {agent: nobody}}")
    repo("flaky", "")
    github.faults.answer("GET", "/flaky/branches", 500, times=None)
    github.create_repo("acme/untested")
    repo("off", "mode: off\nbroken: 1")
    repo("old", "").archived = True
    repo("watched", "mode: shadow")

    rows = report(installation)

    assert {name: list(failures(row)) or row["ready"] for name, row in rows.items()} == {
        "typo": ["settings"],
        "method": ["merge"],
        "undeployed": ["deploy"],
        "workflow": ["deploy"],
        "vague": ["live"],
        "unreviewed": ["review"],
        "flaky": ["github"],
        "untested": ["checks"],
        "off": "off",
        "old": "off",
        "watched": "yes",
    }
    assert "Did you mean `checks`?" in failures(rows["typo"])["settings"]
    assert "names no one commit" in failures(rows["vague"])["live"]
    assert installation.cli("doctor", "acme/typo").status == 1


def test_the_suggestion_matches_what_was_seen_and_works_as_it_is(github, installation):
    shop = github.create_repo("acme/shop")
    with_ci(shop, "test (3.11): on", "docs")
    with_ci(shop, "test (3.11): on")
    shop.deploy()
    shop.deploy(environment="preview")

    shop.commit({FILE: report(installation)["shop"]["suggestion"]})

    row = report(installation)["shop"]
    assert (row["checks"], row["deploy"]) == ("test (3.11): on", "production: success")
    assert (row["ready"], row["findings"], row["suggestion"]) == ("yes", [], None)


def test_a_deploy_by_workflow_is_noticed(github, installation):
    shop = with_ci(github.create_repo("acme/shop"), "test")
    shop.at().workflow("deploy.yml").set("success")

    assert "workflow: deploy.yml" in report(installation)["shop"]["suggestion"]


def test_a_required_check_that_never_reports_is_questioned(github, installation):
    with_ci(github.create_repo("acme/shop", {FILE: "deliver: {checks: tests}"}), "test")

    [finding] = report(installation)["shop"]["findings"]

    assert "tests must pass, but hasn't reported lately (seen: test)" in finding["text"]


@pytest.mark.parametrize(
    ("place", "status", "told"),
    [
        ("other", 1, "not installed on other"),
        ("acme/hidden", 1, "no access to acme/hidden"),
        ("https://github.com/acme", 2, "as in `acme`"),
    ],
)
def test_a_place_that_cannot_be_seen_is_told_so(github, installation, place, status, told):
    github.create_repo("acme/shop")
    github.create_repo("acme/hidden", installed=False)

    printed = installation.cli("doctor", place)

    assert (printed.status, told in printed.out + printed.err) == (status, True)


def test_a_spent_rate_limit_says_when_to_come_back(github, installation):
    github.create_repo("acme/shop")
    github.exhaust_rate_limit("acme")

    assert "rate limit is used up. Try again after" in installation.cli("doctor", "acme").out


def test_rules_that_keep_the_app_from_merging_are_named_with_their_fix(github, installation):
    def protected(name, settings="", **rules):
        with_ci(github.create_repo(f"acme/{name}", {FILE: settings}), "test").protect(**rules)

    protected("locked", locked=True)
    protected("restricted", pushers=("admin", "autoloop", "other[bot]"))
    protected("allowed", pushers=("autoloop[bot]",))
    protected("ruleset", pushers=("admin",), ruleset=True)
    protected("bypassed", pushers=("autoloop[bot]",), ruleset=True)
    protected("rebased", "deliver: {merge: {method: rebase}}", signatures=True)
    protected("signed", signatures=True, ruleset=True)

    rows = report(installation)

    assert [name for name, row in rows.items() if row["ready"] == "yes"] == [
        *("allowed", "bypassed", "signed")
    ]
    assert "Turn off “Lock branch”" in failures(rows["locked"])["merge"]
    assert "Add the App autoloop to “Restrict who" in failures(rows["restricted"])["merge"]
    assert "“Rules for main” lets only its bypass list" in failures(rows["ruleset"])["merge"]
    assert "`deliver.merge.method` to squash or merge" in failures(rows["rebased"])["merge"]
    assert rows["allowed"]["findings"] == rows["bypassed"]["findings"] == []
    assert "unsigned commit" in rows["signed"]["findings"][0]["text"]


def test_a_branch_that_must_be_up_to_date_wants_the_workflows_permission(github, installation):
    with_ci(github.create_repo("acme/shop"), "test").protect(checks=["test"], strict=True)

    [finding] = report(installation)["shop"]["findings"]
    assert (finding["state"], "`workflows: write`" in finding["text"]) == ("warning", True)

    github.installation("acme").permissions["workflows"] = "write"
    assert report(installation)["shop"]["findings"] == []


def test_the_suggestion_builds_on_the_file_that_is_there(github, installation):
    path, existing = ".github/autoloop.yaml", "mode: shadow # for now\ndeliver:\n  review: off\n"
    shop = with_ci(github.create_repo("acme/shop", {path: existing}), "test")

    assert f"Suggested for {path} in acme/shop" in installation.cli("doctor", "acme").out
    shop.commit({path: report(installation)["shop"]["suggestion"]})

    row = report(installation)["shop"]
    assert (row["settings"], row["checks"], row["suggestion"]) == ("shadow", "test", None)


def test_a_misspelt_deploy_job_is_named_before_any_merge(github, installation):
    settings = "deliver: {deploy: {workflow: cd.yml, job: shpi}}"
    files = {FILE: settings, ".github/workflows/cd.yml": "on: push\njobs: {ship: {}}\n"}
    with_ci(github.create_repo("acme/shop", files), "test").at().workflow("cd.yml", "success")

    assert "no job `shpi`" in failures(report(installation)["shop"])["deploy"]


def test_each_target_is_checked(github, installation, site):
    live = {"url": site.url}
    targets = {
        "api": {"deploy": {"environment": "api"}, "live": live},
        "web": {"deploy": {"environment": "web"}},
    }
    shop = with_ci(
        github.create_repo("acme/shop", {FILE: json.dumps({"deliver": {"targets": targets}})}),
        "test",
    )
    shop.deploy(environment="api")
    shop.deploy(environment="production")
    site.version = shop.head

    row = report(installation)["shop"]
    assert (row["deploy"], row["live"]) == ("api: success, web: not seen", f"api: {shop.head[:7]}")
    assert "`deliver.targets.web.deploy`" in failures(row)["deploy"]
    assert "deploy" not in row["suggestion"].replace(json.dumps(targets)[1:-1], "")


def test_automatic_reverts_with_no_soak_are_a_warning(github, installation):
    with_ci(github.create_repo("acme/shop", {FILE: "deliver: {on_failure: revert}"}), "test")

    findings = report(installation)["shop"]["findings"]
    assert [each["state"] for each in findings if "`live.soak`" in each["text"]] == ["warning"]


def test_targets_are_suggested_where_several_environments_last(github, installation):
    shop = with_ci(github.create_repo("acme/shop", {"app.py": ""}), "test")
    for name in ("Staging", "Preview", "Production – web", "Staging"):
        shop.deploy(environment=name)

    assert yaml.safe_load(report(installation)["shop"]["suggestion"])["deliver"]["targets"] == {
        "production-web": {"deploy": {"environment": "Production – web"}},
        "staging": {"deploy": {"environment": "Staging"}},
    }
