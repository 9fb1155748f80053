"""Broker URLs. Errors here quote no part of a URL, since a mistyped one may have its password anywhere."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

TOPIC = "alfresco.repo.event2"
STOMP_PORT = 61613
STOMP_TLS_PORT = 61614
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
OPTIONS = {
    "kafka": ("group", "mechanism", "cert_file", "key_file"),
    "stomp": ("subscription", "heartbeat", "cert_file", "key_file"),
}
URL = re.compile(
    r"(?P<scheme>kafka|stomp)(?P<tls>\+ssl)?://(?:(?P<login>.*)@)?"
    r"(?P<hosts>[^/?]*)(?P<path>[^?]*)(?:\?(?P<query>.*))?",
    re.IGNORECASE,
)
OPENWIRE_HOST = re.compile(
    r"(?:^|[:(,])\s*(tcp|nio|ssl|nio\+ssl)://(\[[^\]]+\]|[\w.-]+)(?::\d+)?(?=$|[\s,)?/])"
)
KAFKA_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)


@dataclass(frozen=True)
class Address:
    scheme: str
    hosts: tuple[tuple[str, int], ...]
    destination: str
    name: str
    user: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None
    mechanism: str
    heartbeat: float

    @property
    def servers(self) -> list[str]:
        return [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts]

    def __str__(self) -> str:
        scheme = f"{self.scheme}+ssl" if self.tls else self.scheme
        return f"{scheme}://{','.join(self.servers)}/{self.destination.lstrip('/')}"


def parse_address(
    url: str,
    *,
    user: str | None = None,
    password: str | None = None,
    ca_file: str | Path | None = None,
    name: str = "pigeonhole",
) -> Address:
    """Read a broker URL. `user`, `password` and `name` apply where the URL has none of its own."""
    url = url.strip()
    parts = URL.fullmatch(url) or URL.fullmatch(_openwire_to_stomp(url))
    if not parts:
        raise ValueError(
            "The broker URL must look like kafka://host:9092/topic, stomp://user:password@host:61613 "
            "or failover:(nio://host:61616); for TLS use kafka+ssl:// or stomp+ssl://."
        )
    scheme = parts["scheme"].lower()
    options = dict(parse_qsl(parts["query"] or "", keep_blank_values=True))
    if not options.keys() <= set(OPTIONS[scheme]):
        raise ValueError(
            f"The broker URL has an unknown option; {scheme} takes {', '.join(OPTIONS[scheme])}."
        )
    if not parts["tls"] and options.keys() & {"cert_file", "key_file"}:
        raise ValueError(f"A client certificate needs TLS; start the broker URL with {scheme}+ssl://.")

    url_user, _, url_password = (parts["login"] or "").partition(":")
    user, password = unquote(url_user) or user or None, unquote(url_password) or password or None
    if (user is None) != (password is None):
        raise ValueError("The broker's login needs both a user and a password.")
    name = options.get("group") or options.get("subscription") or name
    destination = _destination(scheme, unquote(parts["path"]).strip("/"))
    if re.search(r"[\0\r\n]", f"{user}{password}{name}{destination}"):
        raise ValueError("The broker's user, password or URL holds a line break; remove it.")

    mechanism = options.get("mechanism", "PLAIN").upper()
    if mechanism not in MECHANISMS:
        raise ValueError(f"The broker URL's mechanism must be one of {', '.join(MECHANISMS)}.")
    heartbeat = options.get("heartbeat", "15")
    if not re.fullmatch(r"[1-9][0-9]{0,2}", heartbeat):
        raise ValueError("The broker URL's heartbeat must be a number of seconds from 1 to 999.")

    default_port = 9092 if scheme == "kafka" else STOMP_TLS_PORT if parts["tls"] else STOMP_PORT
    hosts = tuple(_host(server.strip(), default_port) for server in parts["hosts"].split(","))
    tls = _tls(ca_file, options) if parts["tls"] else None
    return Address(scheme, hosts, destination, name, user, password, tls, mechanism, int(heartbeat))


def _openwire_to_stomp(url: str) -> str:
    """Alfresco's own broker URL names OpenWire ports, so only its hosts and its use of TLS carry over."""
    found = OPENWIRE_HOST.findall(url)
    if not found or "@" in url.partition("?")[0]:
        return ""
    scheme = "stomp+ssl" if any("ssl" in transport for transport, _ in found) else "stomp"
    return f"{scheme}://{','.join(host for _, host in found)}"


def _host(server: str, default_port: int) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{server}")
        host, port = parts.hostname or "", parts.port
        host.encode("idna")  # What the resolver does with it.
    except ValueError:
        host, port = "", None
    if not re.fullmatch(r"[\w.:-]+", host) or port == 0:
        raise ValueError(
            "The broker URL needs host or host:port after the login, with commas between several."
        )
    return host, port or default_port


def _destination(scheme: str, path: str) -> str:
    if scheme == "stomp":
        return f"/{path}" if path.startswith(("topic/", "queue/")) else f"/topic/{path or TOPIC}"
    if path and not KAFKA_TOPIC.fullmatch(path):
        raise ValueError(
            "The broker URL's topic may hold only letters, digits, dots, hyphens and underscores."
        )
    return path or TOPIC


def _tls(ca_file: str | Path | None, options: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ValueError(f"The broker's CA file {ca_file} cannot be read as PEM: {error.strerror}.") from None
    if "cert_file" in options:
        try:
            context.load_cert_chain(options["cert_file"], options.get("key_file"), password="")
        except OSError as error:
            raise ValueError(
                f"The broker URL's cert_file or key_file is not unencrypted PEM: {error.strerror}."
            ) from None
    return context
