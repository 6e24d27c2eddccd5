"""Where Kafka is, and how to sign in to it. No message here shows a secret."""

import asyncio
import os
import ssl
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from streams.errors import LitsiftError

DEFAULT_KAFKA = "127.0.0.1:9092"
_SIGN_IN_SECONDS = 3
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")


@dataclass(frozen=True)
class KafkaAccess:
    """What `LITSIFT_KAFKA` and its companions say."""

    addresses: list[str]
    protocol: str
    tls: ssl.SSLContext | None
    mechanism: str
    user: str
    password: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> KafkaAccess:
        """Read the settings. A user or a certificate turns TLS on, unless a scheme says no."""
        setting = os.environ.get("LITSIFT_KAFKA") or DEFAULT_KAFKA
        if "@" in setting:
            raise LitsiftError(
                "LITSIFT_KAFKA holds only addresses; use LITSIFT_KAFKA_USER and "
                "LITSIFT_KAFKA_PASSWORD"
            )
        parts = [address.strip().rpartition("://") for address in setting.split(",")]
        user, password, authority, certificate, key, mechanism = (
            os.environ.get(f"LITSIFT_KAFKA_{name}", "")
            for name in ("USER", "PASSWORD", "CA", "CERT", "KEY", "MECHANISM")
        )
        if (protocol := parts[0][0].upper()) not in _PROTOCOLS:
            protocol = "SASL_SSL" if user else "SSL" if authority or certificate else "PLAINTEXT"
        if not protocol.startswith("SASL") == bool(user) == bool(password):
            raise LitsiftError(
                "SASL needs both LITSIFT_KAFKA_USER and LITSIFT_KAFKA_PASSWORD, and an address "
                "with no scheme, SASL_SSL:// or SASL_PLAINTEXT://"
            )
        if (mechanism := mechanism.upper() or _MECHANISMS[0]) not in _MECHANISMS:
            raise LitsiftError(f"LITSIFT_KAFKA_MECHANISM must be {' or '.join(_MECHANISMS)}")
        tls = _tls(authority, certificate, key) if protocol.endswith("SSL") else None
        return cls([address for *_, address in parts], protocol, tls, mechanism, user, password)

    def options(self) -> dict[str, Any]:
        """Return the arguments of kafka-python's clients."""
        return {"bootstrap_servers": self.addresses, **self._sign_in()}

    def refusal(self) -> str | None:
        """Sign in once to each address, and return the reason that a broker gives for refusing.

        kafka-python drops a reply that arrives together with the end of the connection, as a
        refusal often does, and then raises a timeout. aiokafka reads the reply.
        """
        if self.protocol == "PLAINTEXT":
            return None
        # The caller's thread may have an event loop already.
        with ThreadPoolExecutor() as threads:
            reasons = threads.map(lambda one: asyncio.run(self._refusal_at(one)), self.addresses)
            return next(filter(None, reasons), None)

    async def _refusal_at(self, address: str) -> str | None:
        # aiokafka is slow to load.
        from aiokafka.conn import create_conn, get_ip_port_afi  # noqa: PLC0415
        from aiokafka.errors import BrokerResponseError, KafkaError  # noqa: PLC0415

        host, port, _ = get_ip_port_afi(address)
        try:
            async with asyncio.timeout(_SIGN_IN_SECONDS):
                (await create_conn(host, port, **self._sign_in())).close()
        except BrokerResponseError as error:
            return str(error)
        except (KafkaError, OSError) as error:
            # A broker that wants a client certificate says so only after the handshake.
            causes = (one for one in (error, error.__cause__) if isinstance(one, ssl.SSLError))
            return next(map(str, causes), None)
        return None

    def _sign_in(self) -> dict[str, Any]:
        sasl = {
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.user,
            "sasl_plain_password": self.password,
        }
        transport = {"security_protocol": self.protocol, "ssl_context": self.tls}
        return {**transport, **(sasl if self.user else {})}


def _tls(authority: str, certificate: str, key: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority or None)
        if certificate:
            # Without a password to try, OpenSSL would ask the terminal for one.
            context.load_cert_chain(certificate, key or None, password="")
    except OSError as error:
        raise LitsiftError(
            f"LITSIFT_KAFKA_CA, _CERT and _KEY must name unencrypted PEM files: {error}"
        ) from None
    return context
