"""What a study found, as a table, a CSV file and a page with a plot."""

from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import fmean
from typing import Self

from pipelines.studies.arms import Row
from pybridge.files import write_csv
from pybridge.labels import unique
from pybridge.pages import write_page


@dataclass(frozen=True)
class Line:
    """One arm with one model, over its seeds."""

    rows: list[Row]

    @property
    def first(self) -> Row:
        return self.rows[0]

    @property
    def title(self) -> str:
        return f"{self.first.arm}, {self.first.model}{' from scratch' * self.first.scratch}"

    def values(self, key: str) -> list[float]:
        """`key` is a field of a row, or a class."""
        found = (row.dice[key] if key in row.dice else vars(row).get(key) for row in self.rows)
        return [value for value in found if isinstance(value, int | float)]

    def mean(self, key: str, style: str = ".3f", scale: float = 1) -> str:
        return format(fmean(values) * scale, style) if (values := self.values(key)) else ""


@dataclass(frozen=True)
class Findings:
    name: str
    question: str
    rows: list[Row]
    notes: list[str]  # What it was run on.
    shortfall: str = ""  # Why the loop missed its target.

    @property
    def remarks(self) -> list[str]:
        arms = unique(f"{row.arm}: {row.about}" for row in self.rows if row.about)
        unknown = ", ".join(unique(name for row in self.rows for name in row.unknown))
        return [*arms, *self.notes, *[f"Not scored, since the models do not know them: {unknown}"] * bool(unknown)]

    @property
    def classes(self) -> list[str]:
        return unique(name for row in self.rows for name in row.dice)

    @property
    def lines(self) -> list[Line]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[row.model, row.arm].append(row)
        return list(map(Line, groups.values()))

    def table(self) -> list[list[str]]:
        """Return a header, and a row for each line. Columns that no line fills are left out."""

        def cells(line: Line) -> list[str]:
            dice = line.values("mean_dice")
            spread = f"{min(dice):.3f} to {max(dice):.3f} ({len(dice)})" if len(dice) > 1 else ""
            counts = [line.mean("frames", ".0f"), line.mean("accepted", ".0%"), line.mean("steps", ".0f")]
            scores = [line.mean("mean_dice") or "not run", spread, *map(line.mean, ["whole_tool", *self.classes])]
            return [
                line.title,
                *counts,
                *scores,
                line.mean("milliseconds", ".0f"),
                line.mean("parameters", ".1f", 1e-6),
            ]

        header = ["Arm", "Frames", "Of enhanced", "Steps", "Mean Dice", "Seeds", "Whole tool", *self.classes]
        columns = zip([*header, "ms a frame", "M weights"], *map(cells, self.lines), strict=True)
        return list(map(list, zip(*(column for column in columns if any(column[1:])), strict=True)))

    def write(self, root: Path) -> Self:
        (folder := root / "studies").mkdir(exist_ok=True)
        keys = [own.name for own in fields(Row) if own.name not in ("dice", "unknown")]
        cells = ([*(getattr(row, key) for key in keys), *map(row.dice.get, self.classes)] for row in self.rows)
        write_csv(folder / f"{self.name}.csv", [*keys, *(f"dice {name}" for name in self.classes)], cells)
        write_page(folder / f"{self.name}.html", Path(__file__).with_name("study.html"), study=self, real=False)
        return self

    def __str__(self) -> str:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        text = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table]
        problems = unique(f"Not run: {row.problem}" for row in self.rows if row.problem)
        return "\n".join([*text, *self.remarks, *problems])
