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
    unread = replies.filter(~read).join(replies.filter(read), ["id", "prompt"], "anti")
    values, parts = [cells.values], []
    # Within one contrast a cell is in one block, so all its blocks can be measured again at once.
    for number, (_, part) in enumerate(members.group_by("factor", "level", maintain_order=True), 1):
        blocks = part.select("block", "id")
        lost = blocks.join(unread, "id").select("block", "prompt").unique()
        near = blocks.join(lost, "block", "semi").join(replies, "id")
        dropped = near.filter(read).join(lost, ["block", "prompt"], "semi")
        changed = pl.col("block").is_in(dropped["block"].unique().implode())
        parts.append(part.filter(~changed))
        kept = near.filter(changed, read).join(lost, ["block", "prompt"], "anti")
        again = part.filter(changed).join(
            kept.group_by("block", "id").len("kept"), ["block", "id"], how="left", maintain_order="left"
        )
        again = again.filter(
            (pl.col("kept").fill_null(0) >= LEAST_READ * pl.col("answers")).all().over("block")
        )
        if again.height:
            found = cells.values_of(near.join(again, "block", "semi")["row"], dropped["row"])
            renumbered = pl.col("id") + number * cells.table.height
            values.append(found.join(again, "id", "semi", maintain_order="left").with_columns(renumbered))
            parts.append(again.with_columns(renumbered, answers="kept").drop("kept"))
    return pl.concat(parts).sort("block", "side"), pl.concat(values)
