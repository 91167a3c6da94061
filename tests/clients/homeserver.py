"""Runs a Synapse of its own on loopback, prints its address, and ends it when the input closes."""

import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
url = f"http://127.0.0.1:{port}"
ample = {"per_second": 1000, "burst_count": 1000}

with tempfile.TemporaryDirectory() as folder:
    config = {
        "server_name": "localhost",
        "listeners": [{"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": f"{folder}/media",
        "signing_key_path": f"{folder}/signing.key",
        "macaroon_secret_key": "only for these tests",
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "rc_message": ample,
        "rc_registration": ample,
        "rc_room_creation": ample,
        "rc_media_create": ample,
        "rc_login": {"address": ample, "account": ample},
        "rc_joins": {"local": ample},
        "rc_joins_per_room": ample,
        "rc_invites": {"per_room": ample, "per_user": ample, "per_issuer": ample},
    }
    with open(f"{folder}/config.yaml", "w") as file:
        json.dump(config, file)
    command = [sys.executable, "-m", "synapse.app.homeserver", "--config-path", f"{folder}/config.yaml"]
    subprocess.run([*command, "--generate-keys"], check=True, cwd=folder, capture_output=True)
    server = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while True:
            assert server.poll() is None, "Synapse has ended"
            try:
                direct.open(f"{url}/_matrix/client/versions")
                break
            except OSError:
                time.sleep(0.2)
        print(url, flush=True)
        sys.stdin.read()
    finally:
        server.kill()
        server.wait()
