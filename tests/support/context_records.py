"""A small project with records in each style."""


def nygard(title, decision, status="Accepted", context="Something had to be chosen."):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Context\n\n{context}\n\n## Decision\n\n{decision}\n"


MONEY, QUEUE, LOGS = "docs/adr/0002-amounts.md", "docs/adr/0003-kafka.md", "docs/adr/0004.md"
RECORDS = {
    "docs/adr/0001-use-postgres.md": nygard(
        "1. Use PostgreSQL",
        "We keep all data in PostgreSQL.",
        context="We need durable storage with transactions.",
    ),
    MONEY: nygard(
        "2. Amounts are integers",
        "Store money as integer cents, never as floats. See `billing/ledger.py`.",
        context="Rounding errors made invoices differ from the bank's statements.",
    ),
    QUEUE: (
        "---\nstatus: rejected\ndate: 2024-03-01\n---\n# Send events through Kafka\n\n"
        "## Context and Problem Statement\n\nServices poll each other for changes.\n\n"
        "## Decision Outcome\n\nChosen option: keep polling, "
        "because nobody here can operate a message broker.\n"
    ),
    LOGS: (
        "# ログに個人情報を書かない\n\n- **ステータス**: 承認済み\n\n## 背景\n\n監査で指摘を受けた。\n\n"
        "## 決定\n\nメールアドレスや電話番号はログに出力しない。\n"
    ),
    "docs/findings.md": (
        "# Findings\n\n## Clock skew\n\nThe build machines drift by two seconds, "
        "so token expiry checks are flaky.\n\n"
        "## Thumbnails\n\nImageMagick leaks memory on animated GIFs.\n"
    ),
    "README.md": "# Shop\n\nMoney, invoices and PostgreSQL.\n",
    "billing/ledger.py": "TOTAL = 0\n",
    "worker/poll.py": "# Polls on purpose: ADR-3.\n",
    ".env": "SECRET=kept-out\n",
}
