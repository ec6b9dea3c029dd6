"""What setup needs of the host to download packages."""

import os
from pathlib import Path

BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
    "GIT_SSL_CAINFO",
)


def host_certificates() -> Path | None:
    """The authorities that the host trusts, which include that of a proxy that opens TLS."""
    candidates = [os.environ.get("SSL_CERT_FILE"), os.environ.get("REQUESTS_CA_BUNDLE"), *BUNDLES]
    return next((Path(name).resolve() for name in candidates if name and Path(name).is_file()), None)


def certificate_variables(bundle: str) -> dict[str, str]:
    return dict.fromkeys(VARIABLES, bundle)
