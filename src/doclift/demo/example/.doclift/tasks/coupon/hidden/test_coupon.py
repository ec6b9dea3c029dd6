from unittest import TestCase

from database import save
from store import get_coupon


class Rows(TestCase):
    def test_row(self):
        save("coupons", "SPRING", "old")
        self.assertEqual(get_coupon("SPRING"), "old")

    def test_changed_row(self):
        self.test_row()
        save("coupons", "SPRING", "new")
        self.assertEqual(get_coupon("SPRING"), "new")
