"""The Neural Network box beside each tree (the paper's Figure 6).

It takes all the selection's variables and learns the real target, so it needs nothing from its
tree: every hidden size is trained here, and the weights box keeps the one nearest to the tree.
Departures: inputs are prepared as `design` says; training is by resilient backpropagation; and a
large table is sampled for training, though the SBC always counts every training row.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bmaforest.arrays import Floats, Integers
from bmaforest.diagram.partition import Partition
from bmaforest.diagram.selection import Selection
from bmaforest.diagram.surrogate.design import make_design
from bmaforest.diagram.surrogate.network import Candidate, Network, OwnNetwork, Search
from bmaforest.diagram.tree.fit_statistics import assess
from bmaforest.errors import InputError
from bmaforest.model.link import Link
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Task

MAX_ROWS = 20_000
MAX_CHECKS = 40
STEPS_PER_CHECK = 5
PATIENCE = 8

_USERS_THREADS = torch.get_num_threads()
# A user's module draws from torch's one generator, so branches take turns with it.
_GENERATOR_LOCK = threading.Lock()

# From the numbers of inputs, hidden nodes and outputs.
OwnSurrogate = Callable[[int, int, int], torch.nn.Module]
Kept = TypeVar("Kept", covariant=True)


@dataclass(frozen=True, eq=False)
class _Tensors:
    """Rows run along the last axis. `inputs` ends with a row of ones; `shares` add up to 1."""

    inputs: Tensor
    targets: Tensor
    shares: Tensor


def train_surrogates(
    partition: Partition,
    selection: Selection,
    settings: Settings,
    surrogate: OwnSurrogate | None = None,
) -> Search:
    """Train a network of each hidden size on the selection's variables, from each random start.

    `surrogate(inputs, hidden, outputs)` builds each network in place of one layer of tanh units.
    It maps (rows, inputs) to (rows, outputs): log-odds, or the standardised target.
    """
    training, validation = partition.training, partition.validation
    target, paper = training.schema.target, settings.paper
    design = make_design(training, validation, selection.features(training.schema))
    random = stream(settings.seed, "surrogate", selection.branch)
    device = checked_device(settings.execution.device)
    centre, scale = (0.0, 1.0) if target.classes else (training.y.mean(), training.y.std() or 1.0)
    fitting = _sample(training, design.training, centre, scale, random, device)
    stopping = _sample(validation, design.validation, centre, scale, random, device)
    sizes = np.repeat(np.arange(1, paper.max_hidden + 1), paper.restarts)
    link, candidates = Link("log-odds" if target.classes else "value"), []
    with _one_thread():
        if surrogate is None:
            bank = _Bank(sizes, fitting, target.task, random)
            for weights, training_curve, validation_curve, best in _train(bank, fitting, stopping):
                network = Network(*weights, training_curve, validation_curve, best)
                network = replace(
                    network,
                    output_weights=scale * network.output_weights,
                    output_bias=scale * network.output_bias + centre,
                )
                predicted = link(network.outputs(design.training))
                candidates.append(Candidate(network, assess(training, predicted)))
        else:
            for size in sizes.tolist():
                with _seeded(int(random.integers(2**63))):
                    own = _OwnModule(surrogate, size, fitting, target.task)
                    trained = own.trained(fitting, stopping)
                predicted = link(scale * own.outputs(design.training) + centre)
                candidates.append(Candidate(trained, assess(training, predicted)))
    scaling = design.names, design.centres, design.scales
    return Search(selection.branch, tuple(candidates), *scaling, STEPS_PER_CHECK)


def checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        cause = str(error).splitlines()[0][:100]
        raise InputError(f"torch cannot use the device {name!r} here ({cause}).") from error
    return device


class _Networks(Protocol[Kept]):
    """Some networks that are trained together."""

    count: int
    parameters: list[Tensor]

    def losses(self, rows: _Tensors) -> Tensor:
        """Each network's mean log loss, or mean squared error."""

    def weights_of(self, network: int) -> Kept: ...


class _Bank:
    """Independent networks side by side, so that one matrix product serves them all."""

    def __init__(
        self, sizes: Integers, rows: _Tensors, task: Task, random: np.random.Generator
    ) -> None:
        self.task = task
        self.count, self.width = len(sizes), len(rows.targets)
        device, inputs = rows.inputs.device, len(rows.inputs)
        self.unit_owner = np.repeat(np.arange(self.count), sizes)
        self.output_owner = np.repeat(np.arange(self.count), self.width)
        connected = np.equal.outer(self.output_owner, self.unit_owner)
        self.connected = _tensor(connected, device)
        mean = (rows.targets @ rows.shares).clamp(1e-4, 1 - 1e-4)
        start = {"binary": mean.logit(), "multiclass": mean.log(), "regression": 0 * mean}[task]
        self.parameters = [
            _tensor(random.normal(0, inputs**-0.5, (len(self.unit_owner), inputs)), device),
            _tensor(random.normal(0, 0.1, connected.shape) * connected, device),
            start.repeat(self.count).unsqueeze(1),
        ]
        for parameter in self.parameters:
            parameter.requires_grad_()

    def losses(self, rows: _Tensors) -> Tensor:
        hidden, output, bias = self.parameters
        output = output * self.connected
        # tanh(z) is 2 sigmoid(2z) - 1, and torch's sigmoid is several times as fast on a CPU.
        halves = torch.sigmoid(2 * hidden @ rows.inputs)
        outputs = torch.addmm(bias - output.sum(dim=1, keepdim=True), 2 * output, halves)
        return _losses(outputs, rows, self.task)

    def weights_of(self, network: int) -> tuple[Floats, Floats, Floats, Floats]:
        hidden, output, bias = (p.detach().cpu().double().numpy() for p in self.parameters)
        units, outputs = self.unit_owner == network, self.output_owner == network
        return (
            hidden[units, :-1].T,
            hidden[units, -1],
            output[outputs][:, units].T,
            bias[outputs, 0],
        )


class _OwnModule:
    """One network that the user's function builds."""

    count = 1

    def __init__(self, build: OwnSurrogate, hidden: int, rows: _Tensors, task: Task) -> None:
        self.hidden, self.width, self.task = hidden, len(rows.targets), task
        self.device = rows.inputs.device
        module = build(len(rows.inputs) - 1, hidden, self.width)
        if not isinstance(module, torch.nn.Module):
            raise InputError(
                f"Your surrogate must return a torch.nn.Module, not {type(module).__name__}."
            )
        self.module = module.to(self.device, torch.float32).eval()
        with torch.no_grad():
            # A lazy module gets its parameters from its first call.
            self._forward(rows.inputs[:-1].T)
        self.named = {name: it for name, it in module.named_parameters() if it.requires_grad}
        self.parameters: list[Tensor] = list(self.named.values())
        if not self.parameters:
            raise InputError("Your surrogate's module has no parameter to train.")

    def losses(self, rows: _Tensors) -> Tensor:
        self.module.train(torch.is_grad_enabled())
        return _losses(self._forward(rows.inputs[:-1].T).T, rows, self.task)

    def weights_of(self, network: int) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.module.state_dict().items()}

    def trained(self, fitting: _Tensors, stopping: _Tensors) -> OwnNetwork:
        ((state, training_curve, validation_curve, best),) = _train(self, fitting, stopping)
        self.module.load_state_dict(state)
        weights = {name: it.detach().cpu().double().numpy() for name, it in self.named.items()}
        return OwnNetwork(self.hidden, weights, training_curve, validation_curve, best)

    def outputs(self, design: Floats) -> Floats:
        self.module.eval()
        with torch.no_grad():
            outputs: Floats = self._forward(_tensor(design, self.device)).cpu().double().numpy()
        if not np.isfinite(outputs).all():
            raise InputError("Your surrogate's module gave outputs that are not finite.")
        return outputs

    def _forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.module(inputs)
        if tuple(outputs.shape) != (len(inputs), self.width):
            raise InputError(
                f"Your surrogate's module must give the shape (rows, {self.width}). For "
                f"{len(inputs)} rows it gave {tuple(outputs.shape)}."
            )
        return outputs


def _losses(outputs: Tensor, rows: _Tensors, task: Task) -> Tensor:
    """`outputs` has a line for each output of each network."""
    if task == "binary":
        by_row = functional.binary_cross_entropy_with_logits(
            outputs, rows.targets.expand_as(outputs), reduction="none"
        )
    elif task == "multiclass":
        log_shares = outputs.reshape(-1, *rows.targets.shape).log_softmax(dim=1)
        by_row = -(log_shares * rows.targets).sum(dim=1)
    else:
        by_row = (outputs - rows.targets).square()
    return by_row @ rows.shares


class _Rprop:
    """Each weight has a step of its own, so the networks do not disturb one another.

    torch.optim would do, but its first use imports torch's compiler, which outlasts the training.
    """

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.steps = [torch.full_like(parameter, 0.05) for parameter in parameters]
        self.signs = [torch.zeros_like(parameter) for parameter in parameters]

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            for index, gradient in enumerate(gradients):
                agreement = gradient.sign() * self.signs[index]
                growth = 1 + 0.2 * (agreement > 0) - 0.5 * (agreement < 0)
                self.steps[index] = (self.steps[index] * growth).clamp(1e-6, 1.0)
                self.signs[index] = gradient.sign() * (agreement >= 0)
                self.parameters[index] -= self.signs[index] * self.steps[index]


def _train(
    bank: _Networks[Kept], fitting: _Tensors, stopping: _Tensors
) -> list[tuple[Kept, Floats, Floats, int]]:
    """Stopped training: each network's best weights, its two curves, and its best check."""
    optimiser = _Rprop(bank.parameters)
    curves = np.zeros((2, bank.count, MAX_CHECKS))
    best, last = np.zeros((2, bank.count), dtype=np.intp)
    kept = {}
    for check in range(MAX_CHECKS):
        running = np.flatnonzero(check - best <= PATIENCE)
        if not len(running):
            break
        for _ in range(STEPS_PER_CHECK):
            training_losses = bank.losses(fitting)
            optimiser.descend(training_losses.sum())
        with torch.no_grad():
            curves[:, :, check] = (
                torch.stack([training_losses, bank.losses(stopping)]).cpu().numpy()
            )
        last[running] = check
        for network in running.tolist():
            if check == 0 or curves[1, network, check] < curves[1, network, best[network]]:
                best[network], kept[network] = check, bank.weights_of(network)
    return [
        (kept[i], curves[0, i, : last[i] + 1], curves[1, i, : last[i] + 1], int(best[i]))
        for i in range(bank.count)
    ]


def _sample(
    data: Dataset,
    design: Floats,
    centre: float,
    scale: float,
    random: np.random.Generator,
    device: torch.device,
) -> _Tensors:
    """About MAX_ROWS rows at most, with as many of a rare class as can be had, reweighted."""
    chance = np.ones(len(data))
    if len(data) > MAX_ROWS:
        strata = data.y.astype(np.intp) if data.schema.target.classes else np.zeros(len(data), int)
        sizes = np.bincount(strata)
        chance = np.minimum(1.0, MAX_ROWS / len(sizes) / sizes[strata])
    rows = random.random(len(data)) < chance
    weight = (data.weight / chance)[rows]
    return _Tensors(
        _tensor(np.vstack([design[rows].T, np.ones(len(weight))]), device),
        _tensor((data.outcomes()[rows].T - centre) / scale, device),
        _tensor(weight / weight.sum(), device),
    )


def _tensor(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32, device=device)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _one_thread() -> Iterator[None]:
    """torch rounds its sums by the number of threads, and the branches are parallel already."""
    torch.get_num_threads()  # A new thread takes the process's setting at its first call.
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(_USERS_THREADS)
