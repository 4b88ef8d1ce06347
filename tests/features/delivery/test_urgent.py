def test_a_hotfix_passes_the_stopped_line_by_a_writers_label_or_command(shop):
    shop.deploys(priority_label="hotfix", in_flight=2)
    broken = shop.green(files={"a.py": "1\n"})
    shop.repo.deploy(shop.repo.head, state="failure")
    assert shop.state(broken) == "failed at deploy"

    fix = shop.green(files={"b.py": "1\n"})
    fix.label("hotfix", by="triager")
    assert (shop.state(fix), shop.why(fix)["urgent"]) == ("blocked at merge", False)

    fix.unlabel("hotfix", by="maintainer")
    fix.label("hotfix", by="writer")
    assert (shop.state(fix), shop.why(fix)["urgent"]) == ("waiting at deploy", True)
    assert "It is urgent." in shop.comment(fix)

    second = shop.open(files={"c.py": "1\n"})
    second.check("test")
    second.comment("/autoloop deliver urgent", by="maintainer")
    assert (shop.state(second), shop.why(second)["urgent"]) == ("waiting at deploy", True)
