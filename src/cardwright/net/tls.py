"""TLS settings, and TLS failures in plain words."""

import ssl
from typing import NoReturn

from cardwright.errors import FetchError, UsageError

_UNTRUSTED = ("is not signed by a trusted authority (untrusted)", "For a private CA, pass --ca-file or ca_file=.")
_MISNAMED = ("is for another host name (hostname mismatch)", "Use a name that the certificate lists, or reissue it.")
# OpenSSL's X509_V_ERR_* codes.
_CERTIFICATE_FAULTS = {
    9: ("is not valid yet", "Check this machine's clock."),
    10: ("has expired", "The server's owner must renew it."),
    **dict.fromkeys((62, 64), _MISNAMED),
    **dict.fromkeys((2, 18, 19, 20, 21), _UNTRUSTED),
}


def tls_context(ca_file: str | None, certificate: str | None = None, key: str | None = None) -> ssl.SSLContext:
    """Return a verifying context. `ca_file` is trusted in addition to the system's authorities."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    loading = ca_file
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
        if loading := certificate:
            context.load_cert_chain(certificate, key, password=_refuse_encrypted_key)
    except OSError as error:
        reason = "it is not PEM, or the key does not fit" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError("config", f"cannot load {loading}: {reason}") from None
    return context


def _refuse_encrypted_key() -> NoReturn:
    # Without a callback, OpenSSL would stop to ask at the terminal.
    raise UsageError("config", "the client certificate's key is encrypted", "Give a key without a passphrase.")


def tls_failure(where: str, error: ssl.SSLError) -> FetchError:
    if isinstance(error, ssl.SSLCertVerificationError):
        fault, hint = _CERTIFICATE_FAULTS.get(error.verify_code, (f"is refused: {error.verify_message}", ""))
        return FetchError("tls", f"the certificate of {where} {fault}", hint)
    reason = (getattr(error, "reason", None) or "the handshake broke off").lower().replace("_", " ")
    if "certificate" in reason or "unknown ca" in reason:
        hint = "The server wants a client certificate that it trusts; pass --client-cert."
    else:
        hint = "If the server speaks plain HTTP, write http:// in front of the host."
    return FetchError("tls", f"TLS with {where} failed: {reason}", hint)
