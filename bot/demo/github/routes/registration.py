"""The manifest flow. The user agrees at once, and the simulator's App adopts the manifest."""

import json
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from bot.demo.github.messages import Refusal, Response, not_found
from bot.demo.github.routes.apps import get_app
from bot.demo.github.routes.call import Call
from bot.demo.github.routes.table import route


@route("POST /settings/apps/new", "nothing")
@route("POST /organizations/{owner:word}/settings/apps/new", "nothing")
def submit_manifest(call: Call) -> Response:
    form = call.query | dict(parse_qsl(call.request.content.decode(errors="replace")))
    try:
        manifest = dict(json.loads(form["manifest"]))
    except (KeyError, TypeError, ValueError) as error:
        raise Refusal(422, "Invalid GitHub App configuration: no JSON manifest") from error
    hook = manifest.get("hook_attributes")
    if not manifest.get("url") or (hook is not None and not hook.get("url")):
        raise Refusal(422, 'Invalid GitHub App configuration: "url" wasn\'t supplied.')
    if hook and urlsplit(hook["url"]).hostname in ("localhost", "127.0.0.1", "::1"):
        raise Refusal(
            422, "Hook url is not supported because it isn't reachable over the public Internet"
        )
    code = secrets.token_hex(20)
    call.world.app.manifests[code] = manifest
    target = manifest.get("redirect_url", f"{call.world.url}/settings/apps")
    query = {"code": code} | ({"state": form["state"]} if "state" in form else {})
    location = f"{target}{'&' if '?' in target else '?'}{urlencode(query)}"
    return Response(302, None, {"Location": location})


@route("POST /app-manifests/{code:word}/conversions", "nothing")
def convert_manifest(call: Call) -> Response:
    app, webhooks = call.world.app, call.world.webhooks
    if not (manifest := app.manifests.pop(call.parts["code"], None)):
        raise not_found()
    app.adopt(manifest)
    hook = manifest.get("hook_attributes", {})
    webhooks.url = hook.get("url") if hook.get("active", True) else None
    credentials = {
        "pem": app.private_key,
        "client_secret": app.client_secret,
        "webhook_secret": webhooks.secret if hook else None,
    }
    return Response(201, get_app(call) | credentials)
