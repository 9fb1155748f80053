"""Tickets, tokens, people and groups."""

from typing import Any
from urllib.parse import parse_qsl, unquote_plus

from ..errors import ApiError, denied, not_found
from ..logins import basic_credentials
from ..people import User
from ..server import Reply, json_reply
from .routing import AUTHENTICATION, CORE, Call, entry, route

TOKEN_PATH = "/auth/realms/alfresco/protocol/openid-connect/token"


@route("POST", AUTHENTICATION + "/tickets", needs_login=False)
def log_in(call: Call) -> Reply:
    body = call.body("userId", "password")
    user = call.logins.check_password(body["userId"], body["password"])
    if user is None:
        raise ApiError(403, "Login failed")
    return entry({"id": call.logins.ticket(user), "userId": body["userId"]}, 201)


def _own_ticket(call: Call) -> str:
    name, password = basic_credentials(call.request.headers.get("authorization", ""))
    ticket = call.request.query.get("alf_ticket") or password or name
    if not call.logins.use_ticket(ticket):
        raise ApiError(400, "Ticket base authentication required.")
    return ticket


@route("GET", AUTHENTICATION + "/tickets/-me-")
def validate_ticket(call: Call) -> Reply:
    return entry({"id": _own_ticket(call)})


@route("DELETE", AUTHENTICATION + "/tickets/-me-")
def log_out(call: Call) -> Reply:
    call.logins.log_out(_own_ticket(call))
    return Reply(204)


@route("POST", TOKEN_PATH, needs_login=False)
def issue_token(call: Call) -> Reply:
    form = dict(parse_qsl(call.request.body.decode()))
    name, secret = (
        unquote_plus(part or "") for part in basic_credentials(call.request.headers.get("authorization", ""))
    )
    client = call.logins.clients.get(form.get("client_id", name))
    if client is None or client.secret != form.get("client_secret", secret):
        return json_reply({"error": "invalid_client", "error_description": "Invalid client credentials"}, 401)
    if form.get("grant_type") != "client_credentials":
        return json_reply({"error": "unsupported_grant_type"}, 400)
    return json_reply(
        {"access_token": call.logins.token(client), "token_type": "Bearer", "expires_in": client.lifetime}
    )


def _person(call: Call, name: str) -> User:
    user = call.repository.people.find(call.user if name == "-me-" else name)
    if user is None:
        raise not_found(name)
    return user


def _person_view(call: Call, user: User) -> dict[str, Any]:
    return {
        "id": user.id,
        "firstName": user.display_name,
        "displayName": user.display_name,
        "email": f"{user.id}@example.org",
        "enabled": True,
        "capabilities": {
            "isAdmin": call.repository.people.is_admin(user.id),
            "isGuest": False,
            "isMutable": True,
        },
    }


def _group_view(call: Call, group: str) -> dict[str, Any]:
    is_root = not any(group in members for members in call.repository.people.groups.values())
    return {"id": group, "displayName": group.removeprefix("GROUP_"), "isRoot": is_root}


def _require_admin(call: Call) -> None:
    if not call.repository.people.is_admin(call.user):
        raise denied()


@route("GET", CORE + "/people")
def list_people(call: Call) -> Reply:
    users = call.repository.people.users
    return call.page(sorted(users), lambda name: _person_view(call, users[name]))


@route("POST", CORE + "/people")
def create_person(call: Call) -> Reply:
    _require_admin(call)
    people, body = call.repository.people, call.body("id", "firstName", "email", "password")
    if people.find(body["id"]):
        raise ApiError(409, f"Person '{body['id']}' already exists.")
    name = f"{body['firstName']} {body.get('lastName', '')}".strip()
    return entry(_person_view(call, people.add_user(body["id"], body["password"], name)), 201)


@route("GET", CORE + "/people/{}")
def get_person(call: Call, name: str) -> Reply:
    return entry(_person_view(call, _person(call, name)))


@route("GET", CORE + "/people/{}/groups")
def list_memberships(call: Call, name: str) -> Reply:
    user = _person(call, name)
    if user.id != call.user:
        _require_admin(call)
    groups = sorted(call.repository.people.authorities(user.id) - {user.id})
    return call.page(groups, lambda group: _group_view(call, group))


@route("GET", CORE + "/groups")
def list_groups(call: Call) -> Reply:
    return call.page(sorted(call.repository.people.groups), lambda group: _group_view(call, group))


@route("POST", CORE + "/groups")
def create_group(call: Call) -> Reply:
    _require_admin(call)
    group = "GROUP_" + call.body("id")["id"].removeprefix("GROUP_")
    if group in call.repository.people.groups:
        raise ApiError(409, f"Group '{group}' already exists.")
    call.repository.people.join(group)
    return entry(_group_view(call, group), 201)


def _members(call: Call, group: str) -> set[str]:
    if group not in call.repository.people.groups:
        raise not_found(group)
    return call.repository.people.groups[group]


def _member_view(call: Call, member: str) -> dict[str, str]:
    kind = "GROUP" if member.startswith("GROUP_") else "PERSON"
    return call.repository.people.describe(member) | {"memberType": kind}


@route("GET", CORE + "/groups/{}")
def get_group(call: Call, group: str) -> Reply:
    _members(call, group)
    return entry(_group_view(call, group))


@route("GET", CORE + "/groups/{}/members")
def list_members(call: Call, group: str) -> Reply:
    return call.page(sorted(_members(call, group)), lambda member: _member_view(call, member))


@route("POST", CORE + "/groups/{}/members")
def add_member(call: Call, group: str) -> Reply:
    _require_admin(call)
    member = call.body("id", "memberType")["id"]
    call.repository.people.set_members(group, _members(call, group) | {member})
    return entry(_member_view(call, member), 201)


@route("DELETE", CORE + "/groups/{}/members/{}")
def remove_member(call: Call, group: str, member: str) -> Reply:
    _require_admin(call)
    call.repository.people.set_members(group, _members(call, group) - {member})
    return Reply(204)
