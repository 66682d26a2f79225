"""The settings that all translational models share."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from tercet.kernels.formulas import Formula
from tercet.settings import Settings

_MARGIN_ONLY = ("margin", "sampler", "similar_share")


class TrainingSettings(Settings):
    """What the trainer reads. A subclass gives the defaults, which depend on the loss."""

    defaults: ClassVar[dict[str, dict[str, Any]]]

    dim: int = Field(64, ge=1, le=4096)
    epochs: int | None = Field(None, ge=1)
    """Run in full if given."""
    loss: Literal["softmax", "margin", "adversarial"] = "softmax"
    lr: float = Field(gt=0)
    norm: int = Field(ge=1, le=2)
    negatives: int | None = Field(ge=1, le=1 << 20)
    """For each triple under the margin loss; shared by many under the others. None is scaled."""
    margin: float = Field(1.0, gt=0)
    sampler: Literal["uniform", "bernoulli", "similar"] = "bernoulli"
    similar_share: float = Field(0.25, ge=0, le=1)
    """The share of negatives that the similarity sampler takes from a node's neighbours."""
    temperature: float = Field(0.4, ge=0.001)
    asker_weight: float = Field(3.0, gt=0)
    """How many negatives a node counts as when it is offered as the answer to its own question."""
    partitions: int | None = Field(None, ge=4, le=1024, multiple_of=2)
    """On a cluster, how many pieces to train in. By default as its memory and threads suggest."""

    def metric(self, formula: Formula) -> int:
        """How a single triple's distance is measured."""
        return formula.metric(self.norm, formula.squared and self.loss == "margin")

    @property
    def fact_weight(self) -> float:
        return 1.0

    @property
    def node_pace(self) -> float:
        """The share of `lr` that nodes move by under Adagrad."""
        return 1.0

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_loss(cls, given: dict[str, Any]) -> dict[str, Any]:
        implied = "margin" if any(name in given for name in _MARGIN_ONLY) else "softmax"
        loss = str(given.get("loss", implied))
        defaults = cls.defaults.get(loss, cls.defaults[implied])
        negatives = defaults["negatives"] if given.get("negatives") is None else given["negatives"]
        return {"loss": loss} | defaults | given | {"negatives": negatives}

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        step = self.lr * (self.dim**0.5 if self.loss == "margin" and self.norm == 1 else 1)
        if step > 2:
            raise ValueError(
                f"lr={self.lr:g} diverges: vectors have length 1, and one step would move them "
                f"by {step:.3g}. The default is {self.defaults[self.loss]['lr']}"
            )
        if self.loss != "margin" and self.sampler != "bernoulli":
            raise ValueError(
                f"sampler={self.sampler} needs loss=margin: loss={self.loss} shares its negatives"
            )
        return self


class TranslationalSettings(TrainingSettings):
    """A recommender's. Without `epochs`, training stops when validation lists stop improving."""

    defaults = {
        "softmax": {"user": "pooled", "norm": 2, "lr": 0.5, "negatives": None, "graph_weight": 0.5},
        "margin": {"user": "free", "norm": 1, "lr": 0.003, "negatives": 1, "graph_weight": 1.0},
        "adversarial": {
            "user": "free", "norm": 2, "lr": 0.3, "negatives": 64, "graph_weight": 0.5,
            "temperature": 0.2, "margin": 4.0,
        },
    }  # fmt: skip

    user: Literal["pooled", "free"]
    graph_weight: float = Field(ge=0)
    """How much a fact counts beside a like. 0 leaves the graph out."""

    @property
    def fact_weight(self) -> float:
        return self.graph_weight

    @property
    def pools_users(self) -> bool:
        """Whether training, too, makes a user of their likes."""
        return self.user == "pooled" and self.loss == "softmax"
