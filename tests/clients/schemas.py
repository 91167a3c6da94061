"""Checks the requests that the tests' stand-ins have had against Slack's and Discord's published OpenAPI files.

Run the tests with CIRCLET_REQUESTS=FILE, and then: schemas.py FILE slack_web_openapi_v2.json openapi.json
"""

import collections
import json
import re
import sys
from urllib.parse import parse_qsl, urlsplit

import jsonschema

log, slack, discord = sys.argv[1], *(json.load(open(path)) for path in sys.argv[2:])
checked, findings = collections.Counter(), set()


def check_slack(request):
    method = urlsplit(request["path"]).path.removeprefix("/api")
    if method not in slack["paths"]:
        return findings.add(f"Slack's file, which ends in 2021, lacks {method}")
    [operation] = slack["paths"][method].values()
    known, fields = {parameter["name"]: parameter for parameter in operation["parameters"]}, request["fields"] or {}
    for name, value in fields.items():
        if name not in known:
            findings.add(f"{method} has no {name}")
        elif not re.fullmatch({"boolean": "true|false", "integer": r"\d+"}.get(known[name].get("type"), "(?s).*"), value):
            findings.add(f"{method}: {name} is no {known[name]['type']}")
    findings.update(f"{method} needs {name}" for name, about in known.items() if about.get("required") and name not in [*fields, "token"])
    checked[f"Slack {method}"] += 1


def check_discord(request):
    address, verb = urlsplit(request["path"]), request["method"].lower()
    fits = lambda route: re.fullmatch(re.sub(r"\{\w+\}", "[^/@]+", route), address.path.removeprefix("/api/v10"))
    [route] = [route for route, verbs in discord["paths"].items() if fits(route) and verb in verbs]
    operation = discord["paths"][route][verb]
    known = [parameter["name"] for parameter in operation.get("parameters", [])]
    findings.update(f"{route} has no {name}" for name, _ in parse_qsl(address.query) if name not in known)
    body = operation.get("requestBody", {}).get("content", {}).get("application/json")
    if body and request["body"] is not None:
        validator = jsonschema.Draft202012Validator({**body["schema"], "components": discord["components"]})
        findings.update(f"{route}: {error.message[:200]}" for error in validator.iter_errors(request["body"]))
    checked[f"Discord {verb} {route}"] += 1


for request in map(json.loads, open(log)):
    (check_slack if request["service"] == "slack" else check_discord)(request)
print(f"{checked.total()} requests of {len(checked)} kinds", *sorted(findings), sep="\n")
sys.exit(any("ends in 2021" not in finding for finding in findings))
