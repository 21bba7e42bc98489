"""The kinds of feature. Importing a kind's module lets a model file hold its `FeatureSet` records."""

from rarerank.features import amounts, categories, contrasts, dates, group_medians, hot_spots, numbers, ratios
from rarerank.features.words import embeddings
from rarerank.features.words import learning as words

# In the order in which they are learnt. A kind may build on the features of those before it.
KINDS = (
    numbers.learn,
    embeddings.learn,
    dates.learn,
    categories.learn,
    contrasts.learn,
    ratios.learn,
    hot_spots.learn,
    amounts.learn,
    group_medians.learn,
    words.learn,
)
SEARCHES = (ratios.learn, hot_spots.learn, amounts.learn)  # these test many candidates on the labels
SPARSE_KINDS = (numbers.learn,)
