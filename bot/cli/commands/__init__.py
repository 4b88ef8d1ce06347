"""Every module here defines `app = typer.Typer()`, and its commands join the command line.

All of them are imported on every start, so each imports heavy packages inside its commands.
"""
