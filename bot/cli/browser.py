"""Opening an address that was also printed."""

import os
import sys
import webbrowser


def open_browser(address: str) -> None:
    # With no screen, a text browser would take over the terminal.
    screen = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if screen and sys.stdout.isatty():
        webbrowser.open(address)
