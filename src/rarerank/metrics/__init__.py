"""How good a model is, in figures with intervals and in words. Free of scikit-learn."""

from rarerank.metrics.assessing import Accumulator, assess, assess_scores, assess_table
from rarerank.metrics.intervals import Figure
from rarerank.metrics.notes import column_warnings, leading_columns
from rarerank.metrics.results import HEADINGS, Assessment, BinaryAssessment, ClassAssessment
from rarerank.metrics.words import percent, whole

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
    "leading_columns",
    "percent",
    "whole",
]
