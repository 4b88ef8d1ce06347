"""The variables that lead a sandbox's programs to its proxy."""

from collections.abc import Mapping

# Servers that a program starts inside are on the sandbox's own loopback.
_DIRECT = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def proxy_variables(port: int, given: Mapping[str, str], *, for_java: bool) -> dict[str, str]:
    """Return the variables to set on top of those `given`, for a proxy on this loopback port."""
    url = f"http://127.0.0.1:{port}"
    usual = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), url)
    usual["no_proxy"] = ",".join(_DIRECT)
    variables = usual | {name.upper(): value for name, value in usual.items()}
    # Node's `fetch` and Yarn ignore the usual variables.
    variables |= {"NODE_USE_ENV_PROXY": "1", "YARN_HTTP_PROXY": url, "YARN_HTTPS_PROXY": url}
    if for_java:
        options = [given.get("JAVA_TOOL_OPTIONS", ""), *_java_options(port)]
        variables["JAVA_TOOL_OPTIONS"] = " ".join(options).strip()
    return variables


def _java_options(port: int) -> list[str]:
    """Return Java's own settings for a proxy. Java leaves out loopback by itself."""
    return [
        *("-Dhttp.proxyHost=127.0.0.1", f"-Dhttp.proxyPort={port}"),
        *("-Dhttps.proxyHost=127.0.0.1", f"-Dhttps.proxyPort={port}"),
        "-Daether.connector.http.useSystemProperties=true",  # Maven 3.9 reads them only with this
    ]
