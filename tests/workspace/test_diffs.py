import pytest


def edit(repo, old, new, name="app.py"):
    return repo.commit({name: (repo.path / name).read_text().replace(old, new, 1)})


async def test_the_diff_starts_at_the_merge_base(origin, mirror):
    origin.git("switch", "-c", "pull")
    head = edit(origin, "line 20\n", "changed\n")
    origin.git("switch", "main")
    base = origin.commit({"later.txt": "on main"})

    text, truncated = await mirror.diff(base, head, 10_000)

    assert "-line 20\n+changed\n" in text
    assert "later.txt" not in text
    assert not truncated


async def test_a_long_diff_is_cut_at_a_line(origin, mirror):
    base, head = origin.head, origin.commit({"big": "größe\n" * 200_000})
    text, truncated = await mirror.diff(base, head, 1000)
    assert truncated
    assert 990 < len(text.encode()) <= 1000
    assert text.endswith("+größe\n")


async def test_a_pull_request_cannot_hide_its_own_changes(origin, mirror):
    base = origin.pin("lib", "1" * 40, "../lib")
    origin.git("config", "-f", ".gitmodules", "submodule.lib.ignore", "all")
    origin.commit({".gitattributes": "* binary\n*.py -diff\n", "app.py": "hidden()\n"})
    head = origin.pin("lib", "2" * 40)

    text, _ = await mirror.diff(base, head, 10_000)

    assert "+hidden()" in text
    assert f"+Subproject commit {'2' * 40}" in text


@pytest.mark.parametrize("name", ["app.py", "renamed.py"])
async def test_the_diff_id_survives_an_update_from_the_base(origin, mirror, name):
    base = origin.head
    origin.git("switch", "-c", "pull")
    edit(origin, "line 20\n", "changed\n")
    (origin.path / "app.py").rename(origin.path / name)
    head = origin.commit({"logo.png": b"\0\1", "README.md": None})
    origin.git("switch", "main")
    edit(origin, "line 2\n", "line 2\nmore\nand more\n")
    new_base = edit(origin, "line 22\n", "a near neighbour\n")
    origin.git("switch", "pull")
    origin.git("merge", "main")

    before = await mirror.diff_id(base, head)
    assert await mirror.diff_id(new_base, head) == before
    assert await mirror.diff_id(new_base, origin.head) == before


async def test_every_other_change_has_another_diff_id(origin, mirror):
    block = "def f():\n" + "    step()\n" * 8
    origin.commit({"twins": block * 2, "data": b"\0a", "empty": ""})
    base = origin.pin("lib", "1" * 40)
    changes = [
        lambda: origin.head,
        lambda: edit(origin, "line 20\n", "changed\n"),
        lambda: edit(origin, "line 20\n", "changed \n"),
        lambda: edit(origin, "line 20\n", "changed\r\n"),
        lambda: edit(origin, "line 20\n", "line 20\nnew\n"),
        lambda: edit(origin, "line 21\n", "line 21\nnew\n"),
        lambda: edit(origin, "line 40\n", "line 40\nnew\n"),
        lambda: edit(origin, "line 40\n", "line 40\nnew"),
        lambda: origin.commit({"twins": block + "    check()\n" + block}),
        lambda: origin.commit({"twins": block.replace("step", "skip", 1) + block}),
        lambda: origin.commit({"twins": block + block.replace("step", "skip", 1)}),
        lambda: origin.commit({"data": b"\0b"}),
        lambda: origin.commit({"data": b"\0c"}),
        lambda: origin.commit({"empty": "a"}),
        lambda: origin.commit({"empty": None}),
        lambda: origin.commit({"empty": None, "moved": ""}),
        lambda: origin.commit({"empty": None, "elsewhere": ""}),
        lambda: (origin.path / "app.py").chmod(0o755) or origin.commit(),
        lambda: origin.pin("lib", "2" * 40),
        lambda: origin.pin("lib", "3" * 40),
    ]
    ids = []
    for change in changes:
        origin.git("reset", "--hard", base)
        ids.append(await mirror.diff_id(base, change()))
    assert len(set(ids)) == len(changes)


async def test_a_change_slipped_into_the_update_has_another_diff_id(origin, mirror):
    base = origin.head
    origin.git("switch", "-c", "pull")
    head = origin.commit({"feature": "new"})
    origin.git("switch", "main")
    new_base = origin.commit({"guard": "on"})
    origin.git("switch", "pull")
    origin.git("merge", "--strategy=ours", "main")

    assert await mirror.diff_id(new_base, origin.head) != await mirror.diff_id(base, head)


async def test_a_rename_changes_both_paths(origin, mirror):
    base = origin.head
    origin.git("mv", "app.py", "app\n.md")
    assert await mirror.changed_paths(base, origin.commit()) == ("app\n.md", "app.py")


async def test_a_review_may_comment_on_changed_lines_and_their_context(origin, mirror):
    base = origin.head
    edit(origin, "line 10\n", "diff --git a/x b/x\n@@ -1 +99 @@\n")
    edit(origin, "line 40\n", "")
    origin.git("mv", "app.py", 'a "b".py')
    head = origin.commit({"README.md": None, "new": "one\ntwo", "logo.png": b"\0"})

    assert await mirror.changed_lines(base, head) == {
        'a "b".py': {*range(7, 15), 38, 39, 40},
        "new": {1, 2},
        "logo.png": set(),
    }
