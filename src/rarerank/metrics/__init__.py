"""How good a model is, in figures with intervals and in words. Free of scikit-learn."""

from rarerank.metrics.assessing import Accumulator, assess, assess_scores
from rarerank.metrics.intervals import Figure
from rarerank.metrics.notes import column_warnings, effects_of, leading_columns
from rarerank.metrics.results import Assessment, BinaryAssessment, ClassAssessment
from rarerank.metrics.review import assess_table
from rarerank.metrics.words import HEADINGS, percent, whole

__all__ = [
    "HEADINGS",
    "Accumulator",
    "Assessment",
    "BinaryAssessment",
    "ClassAssessment",
    "Figure",
    "assess",
    "assess_scores",
    "assess_table",
    "column_warnings",
    "effects_of",
    "leading_columns",
    "percent",
    "whole",
]
