"""An MCP server on the official SDK. Its arguments are a port, and `stdio`, `sse`, `streamable-http` or `oauth`."""

import secrets
import sys
import time
from typing import Annotated

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.shared.auth import OAuthToken
from pydantic import BaseModel

PORT, KIND = int(sys.argv[1]), sys.argv[2]
URL = f"http://127.0.0.1:{PORT}"


class Logins:
    """Each login is a new account. An access token lasts two seconds, and a refresh token works once."""

    def __init__(self):
        self.clients, self.issued, self.accounts = {}, {}, 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code, self.accounts = secrets.token_hex(), self.accounts + 1
        given = params.model_dump(exclude={"state"}) | {"client_id": client.client_id, "subject": f"account {self.accounts}"}
        self.issued[code] = AuthorizationCode(code=code, expires_at=time.time() + 60, **given)
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_access_token(self, token):
        return self.issued.get(token)

    async def load_authorization_code(self, client, code):
        return self.issued.pop(code, None)

    load_refresh_token = load_authorization_code

    async def exchange_authorization_code(self, client, grant, scopes=None):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        given = grant.model_dump(include={"client_id", "scopes", "subject", "resource"})
        self.issued[access] = AccessToken(token=access, expires_at=int(time.time()) + 3, **given)
        self.issued[refresh] = RefreshToken(token=refresh, **given)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=2)

    exchange_refresh_token = exchange_authorization_code


AUTH = AuthSettings(
    issuer_url=URL,
    resource_server_url=f"{URL}/mcp",
    validate_token_resource=True,
    required_scopes=["boats"],
    client_registration_options=ClientRegistrationOptions(enabled=True),
)
server = MCPServer("harbour", log_level="ERROR", **({"auth": AUTH, "auth_server_provider": Logins()} if KIND == "oauth" else {}))


class Berth(BaseModel):
    number: int


def ask_for_berth() -> Elicit[Berth]:
    return Elicit("Which berth?", Berth)


@server.tool()
def moor(boat: str, berth: Annotated[Berth, Resolve(ask_for_berth)]) -> str:
    return f"{boat} is at {berth.number}"


@server.tool()
def boats(limit: int | None = None) -> list[str]:
    return ["Petrel", "Tern"][:limit]


@server.tool()
def whose() -> str:
    return get_access_token().subject


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    return "done"


if KIND == "stdio":
    server.run()
else:
    server.run("sse" if KIND == "sse" else "streamable-http", port=PORT)
