"""KGCN (Wang et al., 2019)."""

from tercet.models.neural.model import Neural
from tercet.models.neural.settings import KGCNSettings


class KGCN(Neural):
    """An item is its neighbourhood in the graph, weighed by the relations that a user cares for."""

    name = "kgcn"
    network_class = "tercet.models.neural.kgcn:KGCNNetwork"
    settings: KGCNSettings
