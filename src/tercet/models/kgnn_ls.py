"""KGNN-LS (Wang et al., 2019)."""

from tercet.models.neural.model import Neural
from tercet.models.neural.settings import KGNNLSSettings


class KGNNLS(Neural):
    """KGCN, whose edge weights must also carry a user's likes to the items that they like."""

    name = "kgnn-ls"
    network_class = "tercet.models.neural.kgcn:KGNNLSNetwork"
    settings: KGNNLSSettings
