"""RippleNet (Wang et al., 2018)."""

from tercet.models.neural.model import Neural
from tercet.models.neural.settings import RippleNetSettings


class RippleNet(Neural):
    """A user is the triples that spread out from their likes."""

    name = "ripplenet"
    network_class = "tercet.models.neural.ripplenet:RippleNetwork"
    settings: RippleNetSettings
