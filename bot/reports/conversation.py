"""Reads from a run's output what the agent said and did.

Claude Code, Codex, DeepSeek Harness and ACP agents each print their own events, one JSON object on
a line. Any line that is no such event, as from a `command` agent or on standard error, stays as it
was printed.
"""

import json
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["said", "thought", "did", "result", "error", "printed"]
Event = dict[str, Any]

_BOOKKEEPING = (
    *("system", "result", "rate_limit_event"),  # Claude Code
    *("thread.started", "turn.started", "turn.completed", "item.updated"),  # Codex
    *("session", "status", "final"),  # DeepSeek Harness
)
_MAIN_ARGUMENTS = ("command", "file_path", "filePath", "pattern", "path", "url", "query")


@dataclass
class Entry:
    kind: Kind
    text: str


def entries_of(output: str) -> list[Entry]:
    reader = _Reader()
    for line in output.removesuffix("\n").split("\n"):
        if not reader.take_line(line):
            reader.extend("printed", f"{line}\n")
    return [Entry(each.kind, each.text.strip("\n")) for each in reader.entries if each.text.strip()]


class _Reader:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._calls: dict[str, tuple[Entry, Entry]] = {}
        """The entries for each ACP tool call and its result, which later updates fill in."""

    def add(self, kind: Kind, text: str) -> Entry:
        self.entries.append(Entry(kind, text))
        return self.entries[-1]

    def extend(self, kind: Kind, text: str) -> None:
        """Add text that continues the last entry, if that is of the same kind."""
        if self.entries and self.entries[-1].kind == kind:
            self.entries[-1].text += text
        else:
            self.add(kind, text)

    def take_line(self, line: str) -> bool:
        """Return whether the line is an event. One that is nested too deeply to read is none."""
        try:
            return line.startswith("{") and self.take(json.loads(line))
        except (ValueError, RecursionError):
            return False

    def take(self, event: object) -> bool:
        """Return whether this is an event of one of the programs."""
        match event:
            case {"method": "session/update", "params": {"update": dict(update)}}:
                self._acp_update(update)
            case {"jsonrpc": _, "error": {"message": str(text)}}:
                self.add("error", text)
            case {"jsonrpc": _}:
                pass
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self._claude_block(block)
            case {"type": "result", "errors": [_, *_] as errors}:
                self.add("error", "\n".join(map(str, errors)))
            case {"type": "item.started" | "item.completed" as kind, "item": dict(item)}:
                self._codex_item(item, ended=kind == "item.completed")
            case {"type": "error", "message": str(text)} | {"error": {"message": str(text)}}:
                self.add("error", text)
            case {"type": "text" | "thinking" as kind, "text": str(text)}:
                self.add("said" if kind == "text" else "thought", text)
            case {"type": "tool_call", "tool": str(tool), **rest}:
                self.add("did", _call(tool, rest.get("input")))
            case {"type": "tool_result", "result": result}:
                self.add("result", _text_in(result))
            case {"phase": "turn_end", "reason": {"error": error}}:
                self.add("error", _text_in(error))
            case {"type": kind}:
                return kind in _BOOKKEEPING
            case _:
                return False
        return True

    def _claude_block(self, block: object) -> None:
        match block:
            case {"type": "text", "text": str(text)}:
                self.add("said", text)
            case {"type": "thinking", "thinking": str(text)}:
                self.add("thought", text)
            case {"type": "tool_use", "name": str(tool), "input": arguments}:
                self.add("did", _call(tool, arguments))
            case {"type": "tool_result", "content": content}:
                self.add("result", _text_in(content))
            case _:
                pass

    def _codex_item(self, item: Event, ended: bool) -> None:
        match item:
            case {"command": str(command)} if not ended:
                self.add("did", command)
            case {"type": "mcp_tool_call", "tool": str(tool)} if not ended:
                self.add("did", _call(tool, item.get("arguments")))
            case _ if not ended:
                pass
            case {"type": "agent_message" | "reasoning" as kind, "text": str(text)}:
                self.add("said" if kind == "agent_message" else "thought", text)
            case {"aggregated_output": str(output), "exit_code": code}:
                self.add("result", f"Exit code {code}\n{output}" if code else output)
            case {"type": "file_change", "changes": list(changes)}:
                for change in changes:
                    self.add("did", _call("edit", change))
            case {"type": "mcp_tool_call"}:
                self.add("result", _text_in(item.get("error") or item.get("result")))
            case {"type": "error", "message": str(text)}:
                self.add("error", text)
            case _:
                self.add("did", _call(str(item.get("type")), item))

    def _acp_update(self, update: Event) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.extend("said", text)
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self.extend("thought", text)
            case {"sessionUpdate": "tool_call" | "tool_call_update" as kind, "toolCallId": str(id)}:
                if kind == "tool_call" or id not in self._calls:
                    self._calls[id] = self.add("did", ""), self.add("result", "")
                call, result = self._calls[id]
                if update.get("title") or update.get("rawInput"):
                    call.text = _acp_call(update) or call.text
                result.text = _text_in(update.get("content")) or result.text
            case _:
                pass


def _acp_call(update: Event) -> str:
    """Word a call by its input. One that has ended repeats only its title, which says less."""
    if arguments := update.get("rawInput"):
        return _call(str(update.get("kind") or update.get("title") or "tool"), arguments)
    return str(update["title"]) if update["sessionUpdate"] == "tool_call" else ""


def _call(tool: str, arguments: object) -> str:
    """Word a tool call by its command, file or address, or else by all its arguments."""
    fields = arguments if isinstance(arguments, dict) else {}
    main = next((fields[name] for name in _MAIN_ARGUMENTS if fields.get(name)), arguments)
    return f"{tool}: {_as_text(main)}" if main else tool


def _text_in(content: object) -> str:
    """Return the text of a tool's result, which may be nested in lists of blocks."""
    match content:
        case None:
            return ""
        case list(blocks):
            return "\n".join(map(_text_in, blocks))
        case {"text": inner} | {"content": inner} | {"message": inner} | {"newText": inner}:
            return _text_in(inner)
        case {"type": str(kind)}:
            return f"[{kind}]"
        case _:
            return _as_text(content)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
