"""The kinds of feature. Importing a kind's module lets a model file hold its `FeatureSet` records."""

from rarerank.features import categories, contrasts, dates, group_medians, numbers

# In the order in which they are learnt. A kind may build on the features of those before it.
KINDS = (numbers.learn, dates.learn, categories.learn, contrasts.learn, group_medians.learn)
SPARSE_KINDS = (numbers.learn,)
