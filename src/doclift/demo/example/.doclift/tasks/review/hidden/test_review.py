from unittest import TestCase

from database import save
from store import get_review


class Rows(TestCase):
    def test_row(self):
        save("reviews", 7, "old")
        self.assertEqual(get_review(7), "old")

    def test_changed_row(self):
        self.test_row()
        save("reviews", 7, "new")
        self.assertEqual(get_review(7), "new")
