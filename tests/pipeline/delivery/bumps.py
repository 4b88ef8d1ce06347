"""Titles, descriptions and commit messages in the formats of Dependabot and Renovate."""

NOTES = "<details>\n<summary>Release notes</summary>\n<blockquote>\n{}\n</blockquote>\n</details>"
FOOTER = "\n<br />\n\n\nDependabot rebases this unless you change it.\n\n---\n\n<details></details>"


def link(name):
    return f"[{name}](https://example.com/{name})"


def single(old, new, name="anvil", notes="<p>Faster.</p>"):
    """Return Dependabot's title and description for one update."""
    intro = f"Bumps {link(name)} from {old} to {new}."
    return f"Bump {name} from {old} to {new}", f"{intro}\n{NOTES.format(notes)}{FOOTER}"


def group(*updates, directory=None, notes="<p>Faster.</p>"):
    """Return the same for a group. From five updates on, the description begins with a table."""
    size = f"with {len(updates)} update{'s' if len(updates) > 1 else ''}"
    title = f"Bump the tools group {'across 1 directory ' if directory else ''}{size}"
    intro = f"Bumps the tools group {size}{f' in the {directory} directory' if directory else ''}:"
    if len(updates) < 5:
        intro += f" {' and '.join(link(name) for name, _, _ in updates)}.\n"
    else:
        intro += "\n\n| Package | From | To |\n| --- | --- | --- |\n"
        intro += "".join(f"| {link(name)} | `{old}` | `{new}` |\n" for name, old, new in updates)
    entries = (
        f"\nUpdates `{name}` from {old} to {new}\n{NOTES.format(notes)}\n<br />\n"
        for name, old, new in updates
    )
    return title, intro + "".join(entries) + FOOTER


def commit_message(old, new, kind=None, name="anvil"):
    """Return the message of Dependabot's commit. A security update names no `update-type`."""
    update_type = f"  update-type: version-update:semver-{kind}\n" if kind else ""
    return (
        f"Bump {name} from {old} to {new}\n\nBumps {link(name)} from {old} to {new}.\n"
        f"- [Commits](https://example.com/{name}/compare)\n\n---\nupdated-dependencies:\n"
        f"- dependency-name: {name}\n  dependency-type: direct:production\n{update_type}...\n"
    )


def renovate(*rows, columns=("Package", "Change", "[Age](https://example.com/age)"), notes=""):
    """Return Renovate's title and description. A row lacks its first cell, the package."""
    table = [f"| {' | '.join(columns)} |", f"|{'---|' * len(columns)}"]
    for index, row in enumerate(rows):
        cells = [link(f"tool{index}"), *([row, "![age](x)"] if isinstance(row, str) else row)]
        table.append(f"| {' | '.join(cells)} |")
    body = "This PR contains the following updates:\n\n" + "\n".join(table)
    body += f"\n\n---\n\n### Release Notes\n\n{NOTES.format(notes)}\n\n---\n\n### Configuration\n"
    return "chore(deps): update all non-major dependencies", body
