"""One device of one person, in matrix-nio. It takes an order as a line of JSON, and answers with one."""

import asyncio
import io
import json
import logging
import sys
import tempfile
import uuid

import nio
from nio.crypto import decrypt_attachment
from signedjson.key import encode_verify_key_base64, generate_signing_key
from signedjson.sign import sign_json

HOMESERVER, USER, PASSWORD = sys.argv[1:]
# The tests withhold keys on purpose.
logging.disable(logging.WARNING)


class Device(nio.AsyncClient):
    """It can hold the messages back that carry its room keys, as a slow server would."""

    held = None
    signer = None
    events = {}

    async def send(self, method, path, data=None, *rest, **named):
        if self.held is not None and "/sendToDevice/" in path:
            self.held.append(json.loads(data))
            data = '{"messages": {}}'
        return await super().send(method, path, data, *rest, **named)

    async def call(self, method, path, body):
        headers = {"Authorization": f"Bearer {self.access_token}"}
        answer = await self.send(method, f"/_matrix/client/v3/{path}", json.dumps(body), headers)
        assert answer.status == 200, await answer.text()
        return await answer.json()

    async def catch_up(self):
        news = await self.sync(timeout=0, sync_filter={"room": {"timeline": {"limit": 500}}})
        for room, happened in news.rooms.join.items():
            self.events.setdefault(room, []).extend(happened.timeline.events)
        if self.should_upload_keys:
            await self.keys_upload()
        if self.should_query_keys:
            await self.keys_query()

    async def do_cross_sign(self):
        """Gives the account a new identity, which nio itself cannot, and signs this device with it."""

        def published(usage):
            key = generate_signing_key("")
            key.version = encode_verify_key_base64(key.verify_key)
            return key, {"user_id": USER, "usage": [usage], "keys": {f"ed25519:{key.version}": key.version}}

        (master, master_key), (self.signer, signer_key) = published("master"), published("self_signing")
        login = {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": USER}, "password": PASSWORD}
        keys = {"master_key": master_key, "self_signing_key": sign_json(signer_key, USER, master), "auth": login}
        await self.call("POST", "keys/device_signing/upload", keys)
        await self.do_sign(self.device_id)

    async def do_sign(self, device):
        keys = (await self.call("POST", "keys/query", {"device_keys": {USER: []}}))["device_keys"][USER][device]
        answer = await self.call("POST", "keys/signatures/upload", {USER: {device: sign_json(keys, USER, self.signer)}})
        assert not answer["failures"], answer

    async def do_name(self):
        return self.device_id

    async def do_send(self, room, content):
        sent = await self.room_send(room, "m.room.message", content, ignore_unverified_devices=True)
        return sent.event_id

    async def do_send_file(self, room, name, text, caption):
        upload, key = await self.upload(io.BytesIO(text.encode()), encrypt=True, filesize=len(text.encode()))
        content = {"msgtype": "m.file", "filename": name, "body": caption, "file": {"url": upload.content_uri, **key}}
        return await self.do_send(room, content)

    async def do_hold_keys(self):
        self.held = []

    async def do_release_keys(self):
        held, self.held = self.held, None
        for body in held:
            await self.call("PUT", f"sendToDevice/m.room.encrypted/{uuid.uuid4()}", body)

    async def do_read(self, room):
        messages = []
        for event in self.events.get(room, []):
            if isinstance(event, nio.RoomEncryptedFile):
                sealed = (await self.download(mxc=event.url)).body
                text = decrypt_attachment(sealed, event.key["k"], event.hashes["sha256"], event.iv).decode()
            elif isinstance(event, nio.RoomMessageFormatted):
                text = event.body
            else:
                continue
            messages.append({"id": event.event_id, "sender": event.sender, "text": text, "encrypted": event.decrypted})
        return messages


async def main(folder):
    config = nio.AsyncClientConfig(encryption_enabled=True)
    device = Device(HOMESERVER, USER, store_path=folder, config=config)
    assert isinstance(await device.login(PASSWORD), nio.LoginResponse)
    while line := await asyncio.to_thread(sys.stdin.readline):
        order = json.loads(line)
        await device.catch_up()
        print(json.dumps(await getattr(device, "do_" + order.pop("do"))(**order)), flush=True)
    await device.close()


with tempfile.TemporaryDirectory() as store:
    asyncio.run(main(store))
