"""Keeps a contrast to the prompts that were read on all its sides.

Replies go missing on the hard prompts, so a side that lost some would look better than it is.
"""

import polars as pl

from causalrun.analysis.accuracy import LEAST_READ
from causalrun.analysis.units import Cells


def matched(members: pl.DataFrame, cells: Cells) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The members of the blocks, with their `answers`, and the values that their `id`s now refer to."""
    members = members.join(cells.sizes.select("id", "answers"), "id", maintain_order="left")
    replies, read = cells.replies, pl.col("read")
    unread = replies.filter(~read)
    unread = unread.join(
        replies.filter(read, pl.col("id").is_in(unread["id"].unique().implode())), ["id", "prompt"], "anti"
    )
    values, parts = [cells.values], []
    answers, gone = pl.col("answers"), pl.col("gone")
    # Within one contrast a cell is in one block, so all its blocks can be measured again at once.
    for number, (_, part) in enumerate(members.group_by("factor", "level", maintain_order=True), 1):
        blocks = part.select("block", "id")
        lost = blocks.join(unread, "id").select("block", "prompt").unique()
        near = blocks.join(lost, "block", "semi").join(replies, "id")
        dropped = near.filter(read).join(lost, ["block", "prompt"], "semi")
        part = (
            part.join(dropped.group_by("id").len("gone"), "id", how="left", maintain_order="left")
            .filter((gone.fill_null(0) <= (1 - LEAST_READ) * answers).all().over("block"))
            .with_columns(answers - gone.fill_null(0))
        )
        renumbered = pl.col("id") + number * cells.table.height
        if (again := part.drop_nulls("gone")).height:
            found = cells.values_of(near.join(again, "id", "semi")["row"], dropped["row"])
            values.append(found.join(again, "id", "semi", maintain_order="left").with_columns(renumbered))
        parts.append(part.with_columns(id=pl.when(gone > 0).then(renumbered).otherwise("id")).drop("gone"))
    return pl.concat(parts).sort("block", "side"), pl.concat(values)
