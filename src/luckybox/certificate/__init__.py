"""From rules and rows to claims: count, price, bound, and put into words."""

from luckybox.certificate.certificate import BoxCertificate, Certificate
from luckybox.certificate.certifier import Certifier
from luckybox.certificate.claims import Claim

__all__ = ["BoxCertificate", "Certificate", "Certifier", "Claim"]
