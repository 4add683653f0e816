"""Cover stories for causal networks, and the prompts that they give."""

from causalrun.design.stories.design import Conditions, Question, StoryDesign
from causalrun.design.stories.library import StoryEntry, story_of
from causalrun.design.stories.numbers import truths
from causalrun.design.stories.story import Story

__all__ = ["Conditions", "Question", "Story", "StoryDesign", "StoryEntry", "story_of", "truths"]
