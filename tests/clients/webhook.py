"""Sends deliveries that the Standard Webhooks library has signed."""

import os
import urllib.error
import urllib.request
from datetime import datetime, timedelta, timezone

from standardwebhooks import Webhook


def send(name, signed, sent, minutes_ago=0):
    time = datetime.now(timezone.utc) - timedelta(minutes=minutes_ago)
    headers = {
        "webhook-id": name,
        "webhook-timestamp": str(int(time.timestamp())),
        "webhook-signature": Webhook(os.environ["SECRET"]).sign(name, time, signed),
    }
    request = urllib.request.Request(f"{os.environ['URL']}/hooks/shop", sent.encode(), headers)
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.HTTPError as error:
        return error.code


assert send("one", "order 12", "order 13") == 401
assert send("one", "order 12", "order 12", minutes_ago=6) == 401
assert send("one", "order 12", "order 12", minutes_ago=1) == 200
assert send("one", "order 12", "order 12") == 200
