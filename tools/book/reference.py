"""Compare a run's claims and figures with the numbers last accepted."""

import json
from collections.abc import Iterator

import numpy as np

from .chapters import BOOK
from .execution import records

REFERENCE = BOOK / "reference"


def numbers(recorded: dict[str, list[dict]]) -> dict[str, dict]:
    """What is compared: each verdict and measurement, and none of the prose."""
    entries = {}
    for kind, items in recorded.items():
        for item in items:
            if (key := f"{kind} {item['id']}") in entries:
                raise SystemExit(f"{key} is recorded twice")
            entries[key] = {part: item[part] for part in ("verdict", "measured") if part in item}
    return entries


def accept(name: str) -> None:
    lines = [
        f"{json.dumps(key)}: {json.dumps(entry, ensure_ascii=False)}"
        for key, entry in numbers(records(name)).items()
    ]
    (REFERENCE / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def compare(name: str) -> list[str]:
    path = REFERENCE / f"{name}.json"
    if not path.exists():
        return [f"{name}: has no reference; run `make accept`"]
    accepted = json.loads(path.read_text("utf-8"))
    return [f"{name}: {fault}" for fault in differences(accepted, numbers(records(name)))]


def differences(accepted: dict[str, dict], found: dict[str, dict]) -> Iterator[str]:
    for key in sorted(accepted.keys() ^ found.keys()):
        yield f"{key} is {'missing' if key in accepted else 'new'}"
    for key in sorted(accepted.keys() & found.keys()):
        old, new = accepted[key], found[key]
        if old.get("verdict") != new.get("verdict"):
            yield f"{key}: the verdict went from '{old['verdict']}' to '{new['verdict']}'"
        for label in sorted(old["measured"].keys() | new["measured"].keys()):
            if moved := _movement(old["measured"].get(label), new["measured"].get(label)):
                yield f"{key}: '{label}' {moved}"


def _movement(old: dict | None, new: dict | None) -> str:
    if old is None or new is None:
        return "is new" if old is None else "is missing"
    before, after = np.asarray(old["value"]), np.asarray(new["value"])
    if before.shape != after.shape:
        return f"changed shape from {before.shape} to {after.shape}"
    # The accepted tolerance decides, so that a broken run cannot excuse itself by its own spread.
    tolerance = np.broadcast_to(old["tolerance"], before.shape)
    excess = np.abs(after - before) - tolerance
    if (excess <= 0).all():
        return ""
    worst = np.unravel_index(excess.argmax(), excess.shape)
    place = f" at {[int(i) for i in worst]}" if worst else ""
    return f"moved from {before[worst]:g} to {after[worst]:g}{place}, past ±{tolerance[worst]:g}"
