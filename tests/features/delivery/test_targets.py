"""Targets, health and rollbacks, through HTTP. The tables are in tests/pipeline/delivery."""

import json
from contextlib import closing

import pytest

from bot.timestamps import iso
from tests.features.delivery.shop import Site


def endpoint(site, **more):
    return {"url": site.url, "field": "commit"} | more


def states(shop, pull):
    return {name: target["state"] for name, target in shop.why(pull)["targets"].items()}


def test_staging_then_production(shop):
    production = {"deploy": {"environment": "production"}, "live": endpoint(shop.site)}
    shop.configure(
        targets={"staging": {"deploy": {"environment": "staging"}}, "production": production}
    )
    shop.site.version = shop.repo.head
    first, second = shop.green(), shop.green()

    shop.repo.deploy(first.merge_sha, environment="staging")
    assert states(shop, first) == {"staging": "passed", "production": "waiting"}
    assert "| deploy `staging` | ✅ passed" in shop.comment(first)
    assert not second.merged

    shop.release(first.merge_sha)
    told = shop.why(first)
    assert (told["proof"], told["targets"]["staging"]["proof"]) == ("live", "deployed")
    assert second.merged
    assert shop.autoloop.cli("verify").status == 0


def test_a_monorepo_whose_api_is_stopped_while_web_ships(shop):
    shop.repo.commit({"api/prices.py": "price = 1\n" * 20})
    shop.configure(
        targets={
            name: {"paths": [f"{name}/**"], "deploy": {"environment": name}}
            for name in ("api", "web")
        }
    )
    broken = shop.green(files={"api/app.py": "oops\n"})
    shop.repo.deploy(broken.merge_sha, "failure", environment="api")
    assert states(shop, broken) == {"api": "failed"}

    # A file that moves out of `api` touches it too.
    moved = shop.green(files={"api/prices.py": None, "web/prices.py": "price = 1\n" * 20})
    web, docs = shop.green(files={"web/app.js": "1\n"}), shop.green(files={"README.md": "Hi\n"})
    shop.repo.deploy(web.merge_sha, environment="web")
    assert (shop.why(web)["proof"], shop.why(docs)["proof"]) == ("deployed", "merged")
    assert "The line for `api` is stopped, since #1 failed" in shop.comment(moved)

    shop.repo.deploy(broken.merge_sha, environment="api")
    assert shop.state(broken) == "delivered"
    assert states(shop, moved) == {"api": "waiting", "web": "waiting"}


def test_a_library_is_live_at_its_next_release_three_merges_later(shop):
    shop.repo.tag("v1.0.0", shop.repo.head)
    shop.site.version = "1.0.0"
    shop.configure(targets={"library": {"live": endpoint(shop.site), "holds_line": False}})
    pulls = [shop.green() for _ in range(4)]
    shop.autoloop.jump(30 * 24 * 3600)
    assert {shop.state(pull) for pull in pulls} == {"waiting at live"}
    shop.autoloop.wait(30)
    earlier = len(shop.github.requests)
    shop.autoloop.wait(300)
    assert [each for each in shop.github.requests[earlier:] if "/repos/" in each.path] == []

    shop.repo.tag("v1.1.0", shop.repo.head)
    shop.site.version = "1.1.0"
    shop.autoloop.wait(90)
    assert {shop.why(pull)["proof"] for pull in pulls} == {"live"}


def test_a_rollback_by_hand_an_hour_after_delivered(shop):
    shop.deploys()
    before, pull = shop.repo.head, shop.green()
    shop.release(pull.merge_sha)
    earlier, probes = len(shop.github.requests), shop.site.probes
    shop.autoloop.wait(3600)
    assert [each for each in shop.github.requests[earlier:] if "/repos/" in each.path] == []
    assert (shop.site.probes > probes, pull.labels) == (True, ["delivered"])

    shop.site.version = before
    shop.autoloop.wait(330)
    told = shop.why(pull)
    assert (told["status"], told["taken_back"], pull.labels) == ("delivered", "rolled_back", [])
    assert f"was rolled back to `{before[:7]}`" in shop.comment(pull)
    key = shop.autoloop.cli("key", "create", "owner").out.split()[0]
    listed = shop.autoloop.http("GET", "/v1/deliveries", headers={"Authorization": f"Bearer {key}"})
    assert listed.json()["deliveries"][0]["taken_back"] == "rolled_back"
    behind = shop.green()
    assert shop.state(behind) == "blocked at merge"
    assert "would ship the rolled-back change again" in shop.comment(behind)

    shop.site.version = pull.merge_sha
    shop.autoloop.wait(55)
    assert (shop.why(pull)["taken_back"], pull.labels, behind.merged) == (None, ["delivered"], True)
    assert shop.autoloop.cli("verify").status == 0


@pytest.mark.parametrize("kind", ["environment", "workflow"])
def test_a_rollback_by_deploying_again_is_noticed_at_its_webhook(shop, kind):
    shop.repo.commit({".github/workflows/deploy.yml": "on: push\n"})
    shop.configure(deploy={kind: "production" if kind == "environment" else "deploy.yml"})

    def deploy(sha):
        shop.autoloop.jump(5)
        run = shop.repo.at(sha).workflow("deploy.yml", "in_progress")
        run.job("ship", environment="production")
        run.set("success")
        return run

    old = deploy(shop.repo.head)
    pull = shop.green()
    deploy(pull.merge_sha)
    shop.autoloop.jump(5)
    old.rerun()
    assert (shop.state(pull), shop.why(pull)["taken_back"]) == ("delivered", None)

    old.job("ship", environment="production")
    old.set("success")
    assert shop.why(pull)["taken_back"] == "rolled_back"
    assert shop.state(shop.green()) == "blocked at merge"


def test_a_wave_that_turns_unhealthy_in_its_soak_asks_once(shop):
    health = {"status": "ok", "db": {"up": False}}
    shop.deploys(
        in_flight=2, live=endpoint(shop.site, require={"status": "ok", "db.up": True}, soak="10m")
    )
    first, second = shop.green(), shop.green()
    shop.repo.deploy(second.merge_sha)
    shop.site.version = lambda: (200, json.dumps({"commit": second.merge_sha} | health))
    shop.autoloop.wait(40)
    assert "`db.up` is not as `live.require` wants it" in shop.why(first)["reason"]

    health["db"]["up"] = True
    shop.autoloop.wait(40)
    assert "Watching for 10m" in shop.comment(first)

    shop.site.version = lambda: (503, "")
    shop.autoloop.wait(40)
    assert {shop.state(first), shop.state(second)} == {"failed at live"}
    comments = [*first.app_comments, *second.app_comments]
    assert sum("### Q" in comment.body for comment in comments) == 1
    assert "The question on #2 decides" in shop.comment(first)


def test_an_alert_that_begins_after_the_deploy_fails_the_soak(shop):
    shop.autoloop.env["AUTOLOOP_SECRET_MONITOR"] = "a-secret-of-the-test"
    shop.autoloop.rules(sources={"monitor": {"adapter": "alertmanager"}})
    shop.autoloop.restart()
    alerts = {"source": "monitor", "subjects": ["Shop*"]}
    shop.deploys(live=endpoint(shop.site, soak="10m", alerts=alerts))
    pull = shop.green()
    shop.release(pull.merge_sha)

    def fire(name, age):
        since = iso(shop.autoloop.now() - age)
        alert = {"status": "firing", "labels": {"alertname": name}, "startsAt": since}
        headers = {"Authorization": "Bearer a-secret-of-the-test"}
        sent = shop.autoloop.http(
            "POST", "/v1/in/monitor", json={"alerts": [alert]}, headers=headers
        )
        assert sent.status_code == 200

    fire("ShopSlow", age=3600)
    assert shop.state(pull) == "waiting at live"
    fire("ShopErrors", age=10)
    assert "The alert `ShopErrors` from `monitor` began after the deploy" in shop.comment(pull)


def test_shadow_mode_follows_each_target(shop):
    with closing(Site()) as api:
        targets = {"api": {"live": endpoint(api)}, "web": {"deploy": {"environment": "web"}}}
        settings = {"mode": "shadow", "deliver": {"settle": 0, "targets": targets}}
        shop.repo.commit({".github/autoloop.yml": json.dumps(settings)})
        shop.autoloop.wait(5)
        pull = shop.open()
        pull.check("test")
        pull.merge(by="maintainer")
        shop.repo.deploy(pull.merge_sha, environment="web")
        api.version = pull.merge_sha
        shop.autoloop.wait(55)

    told = shop.autoloop.cli("why", "acme/shop#1").out
    assert "`web`: The deploy to `web` succeeded" in told
    assert "`api`: The endpoint shows" in told


def test_running_an_old_runs_failed_job_again_is_no_rollback(shop):
    shop.repo.commit({".github/workflows/deploy.yml": "on: push\n"})
    shop.configure(deploy={"workflow": "deploy.yml", "job": "ship"})

    def deploy(sha, notified):
        shop.autoloop.jump(5)
        run = shop.repo.at(sha).workflow("deploy.yml", "in_progress")
        run.job("ship")
        run.job("notify", notified)
        run.set(notified)
        return run

    old = deploy(shop.repo.head, "failure")
    pull = shop.green()
    deploy(pull.merge_sha, "success")
    shop.autoloop.jump(5)
    old.rerun()
    old.job("notify")
    old.set("success")

    assert (shop.why(pull)["proof"], shop.why(pull)["taken_back"]) == ("deployed", None)


def test_skipped_paths_are_judged_among_the_targets_own_files(shop):
    api = {"paths": ["api/**"], "deploy": {"environment": "api"}}
    shop.configure(targets={"api": api}, skip_deploy_paths=["**/*.md"])
    shop.repo.deploy(environment="api")
    shop.repo.commit({"web/app.js": "1\n"})

    assert shop.why(shop.green(files={"api/README.md": "Hi\n"}))["proof"] == "merged"
