from unittest import TestCase

from database import save
from store import get_parcel


class Rows(TestCase):
    def test_row(self):
        save("parcels", "X51", "old")
        self.assertEqual(get_parcel("X51"), "old")

    def test_changed_row(self):
        self.test_row()
        save("parcels", "X51", "new")
        self.assertEqual(get_parcel("X51"), "new")
