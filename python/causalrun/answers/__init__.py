"""From a reply to a judgment: thinking and markup are removed, then an answer type reads the rest."""

from causalrun.answers.base import AnswerType

__all__ = ["AnswerType"]
