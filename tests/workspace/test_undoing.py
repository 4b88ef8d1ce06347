"""Whether a later commit has undone a change. Each case is a history of whole files."""

import pytest

from bot.workspace.undoing import find_undoing
from tests.workspace.test_revert import merge_pull_request


def app(**edits):
    """Return `app.py` with some of its 40 lines replaced: `app(l10="new")`."""
    return {"app.py": "".join(f"{edits.get(f'l{n}', f'line {n}')}\n" for n in range(1, 41))}


def moved(files, path):
    return {"app.py": None, path: files["app.py"]}


CHANGE, ORIGINAL = app(l10="new"), app()
TWICE = app(l10="line 10\nline 30")
LOG = {"CHANGELOG.md": "Faster.\n"}

# The change, the later commits, and the index of the one that undoes all of it.
CASES = {
    "untouched": (CHANGE, [{"other": "1"}], None),
    "reverted": (CHANGE, [{"other": "1"}, ORIGINAL, {"other": "2"}], 1),
    "same line edited": (CHANGE, [app(l10="newer")], None),
    "edited, then put back": (CHANGE, [app(l10="newer"), ORIGINAL], 1),
    "reverted, then edited": (CHANGE, [ORIGINAL, app(l10="other")], 0),
    "revert of the revert": (CHANGE, [ORIGINAL, CHANGE], None),
    "made again, then edited": (CHANGE, [ORIGINAL, CHANGE, app(l10="newer")], None),
    "reverted twice": (CHANGE, [ORIGINAL, CHANGE, ORIGINAL], 2),
    "reverted among other edits": (CHANGE, [app(l1="a\nb", l30="c")], 0),
    "reverted beside an edit": (CHANGE, [app(l10="new", l11="x"), app(l11="x")], 1),
    "added line edited": (app(l10="line 10\nf()"), [app(l10="line 10\nf(1)")], None),
    "added line removed": (app(l10="line 10\nf()"), [ORIGINAL], 0),
    "an equal line removed": (
        TWICE,
        [{"app.py": TWICE["app.py"].replace("29\nline 30", "29")}],
        None,
    ),
    "moved to another file": (app(l10="line 10\nf()"), [ORIGINAL | {"f.py": "  f()\n"}], None),
    "one of two hunks": (app(l10="new", l30="new too"), [CHANGE], None),
    "in two commits": (CHANGE | {"a.py": "a\n"}, [ORIGINAL, {"a.py": None}], 1),
    "file deleted": (CHANGE, [{"app.py": None}], None),
    "file renamed": (CHANGE, [moved(CHANGE, "shop.py")], None),
    "renamed, then reverted": (CHANGE, [moved(CHANGE, "b.py"), {"b.py": ORIGINAL["app.py"]}], 1),
    "new file renamed": ({"a.py": "a\n"}, [{"a.py": None, "b.py": "a\n"}], None),
    "new file deleted, a twin stays": ({"a.py": "a\n"}, [{"b.py": "a\n"}, {"a.py": None}], 1),
    "rename reverted": (moved(CHANGE, "b.py"), [ORIGINAL | {"b.py": None}], 0),
    "rename stays": (moved(CHANGE, "b.py"), [{"b.py": ORIGINAL["app.py"]}], None),
    "deletion reverted": ({"app.py": None}, [ORIGINAL], 0),
    "binary": ({"app.py": b"\0\1"}, [{"app.py": b"\0\2"}, ORIGINAL], 1),
    "only the changelog stays": (CHANGE | LOG, [ORIGINAL], 0),
    "only a changelog": (LOG, [{"CHANGELOG.md": None}], 0),
    "empty": ({}, [{"other": "1"}], None),
    "odd names": ({": R\n\udcff": "1"}, [{": R\n\udcff": None}], 0),
}


async def undoing(mirror, before, merge, later):
    await mirror.ensure(later)
    return await find_undoing(mirror.git, before, merge, later, lambda path: path in LOG)


@pytest.mark.parametrize("case", CASES)
async def test_which_commit_undoes_the_change(origin, mirror, case):
    change, later, index = CASES[case]
    before, merge = origin.head, origin.commit(change)
    commits = [origin.commit(files, f'Revert "it"\n\nThis reverts {merge}.') for files in later]

    found = await undoing(mirror, before, merge, commits[-1])
    assert (commits.index(found.commit) if found and found.whole else None) == index


async def test_a_partial_revert_names_its_files(origin, mirror):
    before, merge = origin.head, origin.commit(CHANGE | {"a.py": "a\n"})
    found = await undoing(mirror, before, merge, origin.commit(ORIGINAL))
    assert (found.whole, found.paths) == (False, ("app.py",))


async def test_a_revert_of_more_files_than_github_lists(origin, mirror):
    files = {f"pages/{n}.txt": f"page {n}\n" for n in range(3100)}
    before, merge = origin.head, origin.commit(files)
    all_but_one = origin.commit(dict.fromkeys(sorted(files)[:-1]))
    assert not (await undoing(mirror, before, merge, all_but_one)).whole
    assert (await undoing(mirror, before, merge, origin.commit({max(files): None}))).whole


async def test_a_release_branch_that_took_in_the_merge_has_not_undone_it(origin, mirror):
    before = origin.head
    origin.git("branch", "release")
    merge = origin.commit(CHANGE)
    origin.git("switch", "release")
    origin.commit(app(l30="patched"))
    origin.git("merge", "main")
    assert await undoing(mirror, before, merge, origin.head) is None


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_a_pull_request_counts_whole_however_it_was_merged(origin, mirror, method):
    merge, head = merge_pull_request(origin, method)
    last_only = origin.commit({"feature2": None})
    everything = origin.commit({"feature0": None, "feature1": None})
    await mirror.ensure(head, everything)
    before = await mirror.start_of_merge(merge, head)

    assert not (await undoing(mirror, before, merge, last_only)).whole
    assert (await undoing(mirror, before, merge, everything)).whole
