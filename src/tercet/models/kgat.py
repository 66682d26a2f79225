"""KGAT (Wang et al., 2019)."""

from tercet.models.neural.model import Neural
from tercet.models.neural.settings import KGATSettings


class KGAT(Neural):
    """Users and items gather their neighbours in one graph, with attention learned by TransR."""

    name = "kgat"
    network_class = "tercet.models.neural.kgat:KGATNetwork"
    scores_are_logits = False
    settings: KGATSettings
