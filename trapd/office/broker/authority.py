"""The office's own certificate authority. It is one PEM text: its key, and then its certificate."""

import ipaddress
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

# A trap that has lost its clock says 1970, and must still get through.
_VALID_FROM = datetime(1970, 1, 1, tzinfo=timezone.utc)
# A new authority would take a visit to each trap. RFC 5280 gives this date for "never".
_NEVER = datetime(9999, 12, 31, 23, 59, 59, tzinfo=timezone.utc)
_BROKER_LASTS = timedelta(days=730)
_PEM = serialization.Encoding.PEM
_Key = ec.EllipticCurvePrivateKey


def new_authority() -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    signs_certificates = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    draft = (
        _draft("trapd office", key, _name("trapd office"), _NEVER)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )
    return _as_text(key, draft.sign(key, hashes.SHA256()))


def public_certificate(authority: str) -> str:
    """What a trap trusts. Raises ValueError if the authority is damaged."""
    return _from_text(authority)[1].public_bytes(_PEM).decode()


def broker_certificate(authority: str, hosts: Iterable[str], now: datetime) -> str:
    """A new key, and its certificate for these host names and IP addresses."""
    signer, issuer = _from_text(authority)
    key = ec.generate_private_key(ec.SECP256R1())
    draft = _draft("trapd broker", key, issuer.subject, now + _BROKER_LASTS)
    for extension in (
        x509.SubjectAlternativeName(map(_host_name, sorted(hosts))),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ):
        draft = draft.add_extension(extension, critical=False)
    return _as_text(key, draft.sign(signer, hashes.SHA256()))


def _draft(subject: str, key: _Key, issuer: x509.Name, end: datetime) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(_name(subject))
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(end)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _as_text(key: _Key, certificate: x509.Certificate) -> str:
    form = serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(_PEM, form, serialization.NoEncryption())
    return (secret + certificate.public_bytes(_PEM)).decode()


def _from_text(text: str) -> tuple[_Key, x509.Certificate]:
    key = serialization.load_pem_private_key(text.encode(), None)
    if not isinstance(key, _Key):
        raise ValueError("the key is of another kind")
    return key, x509.load_pem_x509_certificate(text.encode())
