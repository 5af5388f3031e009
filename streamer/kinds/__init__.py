"""The kinds of model. All that sets one apart from the others is in its file."""

from streamer.core.observations import KindName
from streamer.kinds.amount import Amount
from streamer.kinds.category import Category
from streamer.kinds.coin import Coin
from streamer.kinds.experiment import Experiments
from streamer.kinds.kind import Kind

KINDS: dict[KindName, Kind] = {
    kind.name: kind for kind in (Coin(), Category(), Amount(), Experiments())
}
