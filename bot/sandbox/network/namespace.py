"""Starts a program in a sandbox with a network of its own, and serves its connections."""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib.resources import files
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.sandbox.bubblewrap import View
from bot.sandbox.network.outbound import Outbound
from bot.sandbox.network.proxy import serve_port, serve_proxy
from bot.sandbox.network.serving import Handler, serving, stop
from bot.sandbox.network.variables import proxy_variables
from bot.sandbox.paths import real
from bot.sandbox.process import CannotStart, Running, Sandbox, start, with_program

MOST_CONNECTIONS = 128
"""How many connections are served at once on one port. More wait, and cost the service nothing."""

# This lies above the ports that Linux hands out, and away from those that tests like to use.
_PROXY_PORT = 61128
_LISTENERS = Path(str(files(__package__) / "listeners.py"))
_FIRST_UNPRIVILEGED_PORT = 1024


@asynccontextmanager
async def start_with_network(
    argv: Sequence[str],
    env: Mapping[str, str],
    view: View,
    sandbox: Sandbox,
    outbound: Outbound | None,
) -> AsyncIterator[Running]:
    """Start a program as `start` does, with `outbound` as its only way out.

    With None, or with the sandbox switched off, it shares the host's network. If the namespace or
    the proxy can't start, this raises `CannotStart`, and the program has not run.
    """
    if outbound is None or not sandbox.enabled:
        async with start(argv, env, view, sandbox) as running:
            yield running
        return

    handlers = _handlers_of_ports(outbound)
    port = next(port for port in count(_PROXY_PORT) if ("127.0.0.1", port) not in handlers)
    handlers["127.0.0.1", port] = partial(serve_proxy, outbound)
    env = {**env, **proxy_variables(port, env, for_java=bool(outbound.allowlist.listed))}
    async with AsyncExitStack() as stack:
        handover, path = _open_handover(stack)
        python = str(real(Path(sys.executable)))
        view = replace(view, readable=[*view.readable, _LISTENERS, path.parent], own_network=True)
        view = with_program(view, [python], env["PATH"])
        addresses = ",".join(f"{host}:{port}" for host, port in handlers)
        argv = [python, "-I", "-S", str(_LISTENERS), str(path), addresses, *argv]
        running = await stack.enter_async_context(start(argv, env, view, sandbox))
        listeners = await _take_listeners(handover, len(handlers), running, stack)
        handover.close()
        for listener, handler in zip(listeners, handlers.values(), strict=True):
            await stack.enter_async_context(serving(listener, handler, at_once=MOST_CONNECTIONS))
        yield running


def _handlers_of_ports(outbound: Outbound) -> dict[tuple[str, int], Handler]:
    """Return a handler for each admitted port of the host's loopback, by its address inside."""
    ports = outbound.allowlist.on_loopback()
    for destination in ports.values():
        if destination.port < _FIRST_UNPRIVILEGED_PORT:
            raise CannotStart(
                f"The sandbox can't offer `{destination}`, since it has no right to ports below "
                f"{_FIRST_UNPRIVILEGED_PORT}. Move that server to a higher port."
            )
    return {inside: partial(serve_port, outbound, outside) for inside, outside in ports.items()}


def _open_handover(stack: AsyncExitStack) -> tuple[socket.socket, Path]:
    """Listen on the Unix socket over which the sandbox hands over its listening sockets."""
    try:
        path = Path(stack.enter_context(TemporaryDirectory(prefix="autoloop-")), "net")
        handover = stack.enter_context(socket.socket(socket.AF_UNIX))
        handover.bind(str(path))
        handover.listen()
    except OSError as error:
        fix = "Set TMPDIR to a writable folder with a short path."
        raise CannotStart(f"The sandbox's proxy can't start ({error}). {fix}") from error
    handover.setblocking(False)
    return handover, path


async def _take_listeners(
    handover: socket.socket, number: int, running: Running, stack: AsyncExitStack
) -> list[socket.socket]:
    """Return the sandbox's listening sockets, or raise `CannotStart` if it ends without them."""
    listeners: list[socket.socket] = []

    async def receive() -> None:
        await _readable(handover)
        with handover.accept()[0] as inside:
            while len(listeners) < number:
                await _readable(inside)
                _, descriptors, _, _ = socket.recv_fds(inside, 1, 1)
                if not descriptors:
                    return
                listeners.append(stack.enter_context(socket.socket(fileno=descriptors[0])))
                listeners[-1].set_inheritable(False)
                inside.send(b"!")

    receiving, ending = asyncio.create_task(receive()), asyncio.create_task(running.wait())
    try:
        await asyncio.wait([receiving, ending], return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stop(receiving, ending)
    if len(listeners) < number:
        cause = (await running.stderr.read()).decode(errors="replace").strip()[-300:]
        raise CannotStart(
            f"The sandbox can't start with a network of its own ({cause}). Allow unprivileged user "
            "namespaces and network namespaces: on Ubuntu with an AppArmor profile for bwrap, in "
            "Docker with `--security-opt` seccomp=unconfined, apparmor=unconfined and "
            'systempaths=unconfined. Or give the agent `"network": "open"` in rules.json, which '
            "lets it reach all that this machine can."
        )
    return listeners


async def _readable(source: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(source.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(source.fileno())
