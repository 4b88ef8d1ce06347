import json

TOKEN = "s3cr3t-t0ken-4711"


def test_an_endpoint_behind_a_login_proves_a_delivery_and_its_echo_is_kept_nowhere(shop, caplog):
    site, autoloop = shop.site, shop.autoloop
    shop.deploys()
    running = shop.repo.head

    def behind_a_login():
        if site.headers.get("X-Key") != TOKEN:
            return 401, ""
        return 200, json.dumps({"commit": running or f"v-{TOKEN}"})

    site.version = behind_a_login
    pull = shop.green()
    shop.repo.deploy(shop.repo.head)
    assert "answered 401" in shop.why(pull)["reason"]

    autoloop.rules(probes=[{"url": site.url, "headers": {"X-Key": TOKEN}, "repos": "acme/*"}])
    [row] = json.loads(autoloop.cli("doctor", "acme/shop", "--json").out)["repositories"]
    assert row["live"] == running[:7]

    running = None
    autoloop.wait(15)
    assert "[redacted]" in shop.why(pull)["reason"]

    running = shop.repo.head
    autoloop.wait(55)
    assert shop.why(pull)["proof"] == "live"
    stored = b"".join(path.read_bytes() for path in autoloop.home.glob("autoloop.db*"))
    assert TOKEN not in stored.decode("latin-1") + caplog.text + repr(shop.github.requests)
