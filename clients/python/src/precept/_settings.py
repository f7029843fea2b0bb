"""Where the server is and how to speak to it, from arguments and the environment."""

import os
import re
import ssl
from dataclasses import dataclass

File = str | os.PathLike[str]

_ADDRESS = re.compile(r"(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_TRUE, _FALSE = ("1", "t", "true"), ("0", "f", "false", "")


@dataclass(frozen=True)
class Server:
    address: str
    tls: ssl.SSLContext | None


def server_of(address: str | None, tls: bool | None, ca: File | None, cert: File | None, key: File | None) -> Server:
    address = address or os.environ.get("PRECEPT_SERVER") or "127.0.0.1:7450"
    if not (match := _ADDRESS.fullmatch(address)) or int(match[1]) > 65535:
        raise ValueError(f"the server {address!r} is not host:port; write it like 127.0.0.1:7450")
    has_file = any(file is not None for file in (ca, cert, key))  # even if empty: never fall back to plaintext
    if tls is False and has_file:
        raise ValueError("ca, cert and key are for TLS; leave them out, or leave out tls=False")
    ca = ca or os.environ.get("PRECEPT_CA")
    cert = cert or os.environ.get("PRECEPT_CERT")
    key = key or os.environ.get("PRECEPT_KEY")
    if tls is None:
        if (wanted := os.environ.get("PRECEPT_TLS", "")).lower() not in _TRUE + _FALSE:
            raise ValueError(f"PRECEPT_TLS is {wanted!r}; set it to true or false")
        tls = wanted.lower() in _TRUE or has_file or any((ca, cert, key))
    return Server(address, _context(ca, cert, key) if tls else None)


def _context(ca: File | None, cert: File | None, key: File | None) -> ssl.SSLContext:
    if bool(cert) != bool(key):
        raise ValueError("a client certificate needs both cert and key, or PRECEPT_CERT and PRECEPT_KEY")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        context.load_verify_locations(ca) if ca else context.load_default_certs()
    except OSError as error:
        raise ValueError(f"{ca}: {error.strerror}; give ca or PRECEPT_CA a PEM file of certificates") from None
    try:
        if cert:
            context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise ValueError(f"{cert}, {key}: {error.strerror}; give a certificate and its key as PEM files") from None
    return context


def token_of(argument: str | None, variable: str) -> str:
    """Return a token. An empty one that was given does not bring in the variable's, which may have more rights."""
    token = (os.environ.get(variable, "") if argument is None else argument).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError(f"the token for {variable} has a space, or a character that is not printable ASCII; remove it")
    return token
