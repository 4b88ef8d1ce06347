"""Reads a repository's `autoloop.yml`, which overrides the one in its owner's `.github`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from bot.settings.document import Document, KeyPath, SettingsModel, Value
from bot.settings.repository_schema import Deliver, WrittenSettings
from bot.settings.text import BadFile, decode
from bot.settings.yaml_syntax import MAX_BYTES, parse_yaml
from pipeline.settings import BadSettings, Settings

DELIVERED_LABEL = "delivered"
Keys = TypeVar("Keys", bound=SettingsModel)


@dataclass(frozen=True)
class SettingsFile:
    name: str
    """The name of the file in messages."""
    data: bytes


def read_settings(
    own: SettingsFile | None, inherited: SettingsFile | None
) -> Settings | BadSettings:
    """Return the settings that a repository's own file and its owner's file give together."""
    try:
        return _read(own, inherited).to_record()
    except BadFile as error:
        readable = _mode_and_label(inherited) | _mode_and_label(own)
        return BadSettings(str(error), **readable)


def normalise(file: SettingsFile) -> dict[str, Any]:
    """Return the file's keys with the defaults filled in. Raises `BadUsage`."""
    written = _read(file, None)
    keys = written.model_dump(mode="json", by_alias=True, exclude_none=True)
    for section in ("deliver", "issues"):
        keys[section] = {
            name: keys[section].get(name, False) for name, _ in getattr(written, section)
        }
    if written.deliver.checks is None:
        keys["deliver"]["checks"] = "none"
    return keys


def _read(repository_file: SettingsFile | None, owner_file: SettingsFile | None) -> WrittenSettings:
    """Validate both files and merge them, key by key within `deliver` and `issues`.

    `deliver.live` and `deliver.targets` are never inherited, and a repository's targets replace an
    inherited `deliver.deploy`.
    """
    documents = [
        parse_yaml(file.data, file.name) if file else Document("", None, {})
        for file in (repository_file, owner_file)
    ]
    repository, owner = (document.validate(WrittenSettings) for document in documents)
    local: dict[str, object] = {
        "live": repository.deliver.live,
        "targets": repository.deliver.targets,
    }
    if repository.deliver.targets:
        local["deploy"] = None
    deliver = _override(repository.deliver, owner.deliver).model_copy(update=local)
    sections = {"deliver": deliver, "issues": _override(repository.issues, owner.issues)}
    written = _override(repository, owner).model_copy(update=sections)
    _check_labels(written, documents)
    return written


def _override(repository: Keys, owner: Keys) -> Keys:
    """Return the owner's section, with each key that the repository sets replaced."""
    return owner.model_copy(
        update={key: getattr(repository, key) for key in repository.model_fields_set}
    )


def _check_labels(written: WrittenSettings, documents: Sequence[Document]) -> None:
    """Refuse a label that has two uses.

    If triage could add a label that starts work, an agent could start that work.
    """
    taken = {DELIVERED_LABEL: "the label that marks a finished delivery"}
    for path, label, use in _labels(written):
        if other_use := taken.get(label.casefold()):
            document = next((file for file in documents if path[:2] in file.lines), documents[0])
            raise document.blame(path, f"is also {other_use}. Choose another.")
        if use:
            taken[label.casefold()] = use


def _labels(written: WrittenSettings) -> Iterator[tuple[KeyPath, str, str | None]]:
    """Yield each label with its key, and with a description of the work that it starts, if any."""
    yield ("deliver", "label"), written.deliver.label, "the label that starts a delivery"
    if fix := written.issues.fix:
        yield ("issues", "fix", "label"), fix.label, "the label that starts a fix"
    if label := written.deliver.priority_label:
        yield ("deliver", "priority_label"), label, None
    if triage := written.issues.triage:
        for index, label in enumerate(triage.labels):
            yield ("issues", "triage", "labels", index), label, None


def _mode_and_label(file: SettingsFile | None) -> dict[str, Any]:
    """Return the mode and the `deliver` label of a file that may be broken elsewhere."""
    readable: dict[str, Any] = {}
    for value in _fragments(file) if file else ():
        match value:
            case {"mode": str(mode)}:
                with suppress(ValueError):
                    readable["mode"] = WrittenSettings.model_validate({"mode": mode}).mode
        match value:
            case {"deliver": {"label": str(label)}}:
                with suppress(ValueError):
                    readable["label"] = Deliver.model_validate({"label": label}).label
    return readable


def _fragments(file: SettingsFile) -> Iterator[Value]:
    """Yield the whole file if it parses, and otherwise the lines with the mode and the label."""
    with suppress(BadFile):
        yield parse_yaml(file.data, file.name).value
        return
    try:
        text = decode(file.data, file.name)
    except BadFile:
        text = file.data.decode(errors="replace")
    text = text[:MAX_BYTES]
    mode = re.search(r"^mode:.*", text, re.MULTILINE)
    deliver = re.search(r"^deliver:.*(\n([ \t#].*)?)*", text, re.MULTILINE)
    label = deliver and re.search(r"^[ \t]+(label:.*)", deliver[0], re.MULTILINE)
    for fragment in (mode and mode[0], label and f"deliver:\n  {label[1]}"):
        with suppress(BadFile):
            yield parse_yaml((fragment or "").encode(), file.name).value
