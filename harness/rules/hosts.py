"""Hosts as `net:` rules spell them, and the addresses that a name may not lead to."""

import re
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network

NET = "net:"
WEB_PORTS = (443, 80)

_INTERNAL = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
    *("192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3", "::/96", "64:ff9b:1::/48", "fc00::/7"),
    *("fe80::/9", "ff00::/8"),
)


def split_host(text: str) -> tuple[str, int | None]:
    """`HOST` or `HOST:PORT`, in one spelling. An IPv6 address keeps its brackets. Raises ValueError."""
    found = re.fullmatch(r"(\[[\da-fA-F:.]+]|[\w.-]+)(?::([0-9]{1,5}))?", text)
    if not found or (found[2] and not 0 < int(found[2]) < 2**16):
        raise ValueError(f"{text!r} is not a host")
    host, port = found[1], int(found[2]) if found[2] else None
    if host.startswith("["):
        return spell_address(str(IPv6Address(host[1:-1]))), port
    if not 0 < len(name := host.encode("idna").decode().lower().removesuffix(".")) < 254:
        raise ValueError(f"{text!r} is not a host")
    return name, port


def spell_address(text: str) -> str:
    address = ip_address(text.partition("%")[0])
    address = getattr(address, "ipv4_mapped", None) or address
    return f"[{address}]" if address.version == 6 else str(address)


def rule_for_host(host: str, port: int) -> str:
    return NET + (host if port in WEB_PORTS else f"{host}:{port}")


def is_internal(host: str) -> bool:
    """Whether it is an address of this machine or of a private network. A name is not."""
    with suppress(ValueError):
        address = ip_address(host.strip("[]"))
        if address in ip_network("64:ff9b::/96"):  # NAT64 ends in the IPv4 address
            address = ip_address(address.packed[-4:])
        return any(address in ip_network(network) for network in _INTERNAL)
    return False
