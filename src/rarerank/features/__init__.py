"""From a table's columns to the features that rankers see."""
