"""What a method hands back: the forest, and the evidence behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal

from typing_extensions import TypeVar

from bmaforest.arrays import Flags, Floats
from bmaforest.model.card import Card
from bmaforest.model.forest import Forest
from bmaforest.model.posterior import Posterior

Details = TypeVar("Details", default=object, covariant=True)


@dataclass(frozen=True, eq=False)
class Fit(Generic[Details]):
    """The result of one method on one `Dataset`, before any prior correction.

    forests: one for each weighting that was evaluated; `weighting` names the one to save.
    details: the method's own record, which only its preset reads.
    unweighted: the name of the forest that shows whether weighting helped, if there is one.
    weighting_note: a sentence on what that comparison holds fixed, or on why there is none.
    validation: the rows that pruned and weighted but did not grow, if the method has any.
    out_of_bag: predictions, shaped as `Forest.predict`'s, by trees that did not see the row. The
        few numbers that were tuned on them, such as shares and calibration, did see it.
    out_of_bag_scatters: whether those predictions spread more widely than the forest's own.
    figures: named numbers worth logging. The names hold no user's text.
    notes: sentences that say how the fit turned out. warnings: those that call for a look.
    own_code: the boxes that the user's functions filled, which the settings cannot reproduce.
    """

    forests: Mapping[str, Forest]
    weighting: str
    details: Details
    unweighted: str | None = None
    weighting_note: str = ""
    validation: Flags | None = None
    out_of_bag: Floats | None = None
    out_of_bag_by: Literal["bags", "cross-validation", "leave-one-out"] = "bags"
    out_of_bag_scatters: bool = False
    posterior: Posterior | None = None
    card: Card | None = None
    figures: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    own_code: tuple[str, ...] = ()

    @property
    def forest(self) -> Forest:
        return self.forests[self.weighting]
