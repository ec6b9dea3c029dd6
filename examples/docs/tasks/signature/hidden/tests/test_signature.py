import hmac
import unittest

from hookline.signing import signature


class Signature(unittest.TestCase):
    def test_merchants_can_verify_it(self):
        self.assertEqual(signature(b"secret", b"{}"), "v1=" + hmac.digest(b"secret", b"{}", "sha256").hex())
