"""The text domain's entry in the parametrized suite."""

import json

from tests.support.scripted.server import text_of

MARKS = []

HINT = "Anything about a parcel belongs to shipping."

# Message: the right label, and what the solver says without the hint.
LABELS = {
    "I was charged twice this month.": ["billing"] * 2,
    "My parcel never came, so I want my money back.": ["shipping", "refund"],
    "The parcel page says that I owe a fee.": ["shipping", "refund"],
    "Who pays for a parcel that came back?": ["shipping", "refund"],
}


def experiment(folder, labels):
    (folder / "labels.txt").write_text("billing\nshipping\nrefund\n")
    gold = [right for right, _ in LABELS.values()]
    gold = {"true": gold, "scrambled": gold[1:] + gold[:1], "absent": []}[labels]
    rows = [{"id": f"m{n}", "prompt": message} for n, message in enumerate(LABELS)]
    for row, label in zip(rows, gold, strict=False):
        row["gold"] = label
    (folder / "tasks.json").write_text(json.dumps(rows))
    options = {"instructions": "Route the message.", "labels": str(folder / "labels.txt")}
    return {"domain": "text", "tasks": {"path": str(folder / "tasks.json")}, "options": options}


def solver(request):
    text = text_of(request)
    right, naive = next(labels for message, labels in LABELS.items() if message in text)
    return f"This one is for {(right if HINT in text else naive).title()}."


def improve(source):
    return source.replace("[spec.instructions]", f'[spec.instructions, "{HINT}"]', 1)


def is_right(shown):
    return "refund" not in shown
