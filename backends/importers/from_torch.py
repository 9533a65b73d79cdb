"""PyTorch modules. `forward` runs on a stand-in for the input, so hooks and parametrisations take effect, and any
function that is not affine or ReLU is met and refused."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import torch

from reluc.backends.importers import tracing
from reluc.backends.importers.meanings import described, foreign
from reluc.backends.importers.tracing import Forms, Tensor, Tracer, constant, rearranged
from reluc.ir.errors import RelucError
from reluc.ir.network import Network


def read(module: torch.nn.Module) -> Network:
    module = getattr(module, "_orig_mod", module)  # under torch.compile
    dtype = next((weight.dtype for weight in module.parameters() if weight.is_floating_point()), torch.float32)
    description = getattr(module, "reluc", None)
    widths = [len(description["inputs"])] if description else _first_widths(module)
    failures = []
    for width in widths:
        tracer = Tracer([1, width])
        try:
            with torch.no_grad():
                result = module(_StandIn(tracer, tracer.input, dtype))
        except RelucError as error:
            failures.append(error.cause)
        except Exception as error:  # the user's own forward() may raise anything
            failures.append(f"forward() fails on a batch of shape [1, {width}]: {error}")
        else:
            if not isinstance(result, _StandIn):
                raise RelucError(f"a module must return one tensor, and this returns {type(result).__name__}")
            network = tracer.finish(result.current(), type(module).__name__)
            name = str(dtype).removeprefix("torch.")
            return described(network, description, name) if description else foreign(network, name)
    raise RelucError(f"cannot read the module {type(module).__name__}: {failures[0]}")


def _first_widths(module: torch.nn.Module) -> list[int]:
    """A module does not state the size of its input, but one of its matrices reads it."""
    matrices = [weight for weight in (*module.parameters(), *module.buffers()) if weight.ndim == 2]
    if not matrices:
        kinds = ", ".join(dict.fromkeys(type(part).__name__ for part in module.modules()))
        raise RelucError(f"the module has no Linear layer, only {kinds}")
    return list(dict.fromkeys(weight.shape[axis] for axis in (1, 0) for weight in matrices))


class _StandIn:
    """Takes the place of a tensor that depends on the input."""

    device = torch.device("cpu")

    def __init__(self, tracer: Tracer, forms: Tensor, dtype: torch.dtype, storage: list[int] | None = None) -> None:
        self._tracer, self._forms, self.dtype = tracer, forms, dtype
        self._storage = storage or [0]  # shared with its views: the number of changes in place
        self._changes = self._storage[0]

    def current(self) -> Tensor:
        if self._changes != self._storage[0]:
            raise RelucError("it reads a tensor after changing a view of it in place")
        return self._forms

    @property
    def shape(self) -> torch.Size:
        return torch.Size(self._forms.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> NoReturn:
        raise RelucError("it branches on a value that depends on the input")

    def __eq__(self, other: object) -> NoReturn:
        _refuse("eq")

    def __ne__(self, other: object) -> NoReturn:
        _refuse("ne")

    __hash__ = object.__hash__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *arguments, **keywords: self._apply(name, (self, *arguments), keywords)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, arguments: Any = (), keywords: Any = None) -> _StandIn:
        given = [*arguments, *(keywords or {}).values()]
        flat = [one for argument in given for one in (argument if isinstance(argument, list | tuple) else [argument])]
        one = next(argument for argument in flat if isinstance(argument, cls))
        # An operator of torch.ops has a name like "linear.default".
        return one._apply(function.__name__.partition(".")[0], arguments, keywords or {})

    def _apply(self, spelling: str, arguments: Any, keywords: dict[str, Any]) -> _StandIn:
        name = spelling.strip("_")
        in_place = keywords.pop("inplace", False) or spelling == f"{name}_"
        if name not in _VIEWS and name not in _FUNCTIONS and name != "relu":
            _refuse(name)
        function = self._tracer.relu if name == "relu" else _VIEWS.get(name) or _FUNCTIONS[name]
        try:
            result = function(*map(_operand, arguments), **{key: _operand(value) for key, value in keywords.items()})
        except RelucError as error:
            raise type(error)(f"in {name}(), {error.cause}") from None
        if not in_place:
            return _StandIn(self._tracer, result, self.dtype, self._storage if name in _VIEWS else None)
        if arguments[0] is not self:
            raise RelucError(f"it changes a constant tensor in place, with {spelling}()")
        self._storage[0] += 1
        self._forms, self._changes = result, self._storage[0]
        return self


def _operator(name: str, reflected: bool = False) -> Callable[..., _StandIn]:
    return lambda self, *others: self._apply(name, (*others, self) if reflected else (self, *others), {})


for _name in ("add", "sub", "mul", "truediv", "matmul", "neg", "getitem", "pow", "abs", "lt", "le", "gt", "ge"):
    setattr(_StandIn, f"__{_name}__", _operator(_name))
for _name in ("add", "sub", "mul", "truediv", "matmul"):
    setattr(_StandIn, f"__r{_name}__", _operator(_name, reflected=True))
    setattr(_StandIn, f"__i{_name}__", _operator(f"{_name}_"))


def _refuse(name: str) -> NoReturn:
    raise RelucError(f'the operator "{name}" cannot be read; reluc reads affine functions and relu')


def _operand(value: Any) -> Any:
    if isinstance(value, _StandIn):
        return value.current()
    if isinstance(value, torch.Tensor):
        return (value.double() if value.is_floating_point() else value).detach().cpu().numpy()
    return type(value)(map(_operand, value)) if type(value) in (list, tuple) else value


def _arithmetic(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Any, Any], Tensor]:
    return lambda *operands: function(*(one if isinstance(one, Forms) else np.asarray(one) for one in operands))


def _reshape(x: Tensor, *shape: Any) -> Tensor:
    return rearranged(x, lambda array: array.reshape(*shape))


def _flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    return _reshape(x, *x.shape[:start_dim], -1, *x.shape[end_dim:][1:])


def _squeeze(x: Tensor, dim: int | None = None) -> Tensor:
    return rearranged(x, lambda array: array.squeeze(dim)) if dim is None or x.shape[dim] == 1 else x


def _unsqueeze(x: Tensor, dim: int) -> Tensor:
    return rearranged(x, lambda array: np.expand_dims(array, dim))


def _getitem(x: Tensor, index: Any) -> Tensor:
    return rearranged(x, lambda array: array[index])


def _dropout(x: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    if training and p:
        raise RelucError("the module is in training mode, where it is random; call eval() first")
    return x


def _cast(x: Tensor, *targets: Any, **named: Any) -> Tensor:
    if any(isinstance(one, torch.dtype) and not one.is_floating_point for one in (*targets, *named.values())):
        raise RelucError("a cast to an integer type is not affine")
    return x


def _sum(x: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    return tracing.total(x, range(len(x.shape)) if dim is None else np.ravel(dim).tolist(), keepdim)


def _index_add(base: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    sums = tracing.scattered(_transpose(source, dim, -1), constant(index), base.shape[dim])
    return tracing.add(base, _transpose(sums, dim, -1))


def _transpose(x: Tensor, dim0: int, dim1: int) -> Tensor:
    return rearranged(x, lambda array: array.swapaxes(dim0, dim1))


def _cat(tensors: list[Tensor], dim: int = 0) -> Tensor:
    return tracing.concatenate(tensors, dim)


# Those whose result may share its memory with the operand.
_VIEWS: dict[str, Callable[..., Tensor]] = {
    "view": _reshape,
    "reshape": _reshape,
    "flatten": _flatten,
    "squeeze": _squeeze,
    "unsqueeze": _unsqueeze,
    "transpose": _transpose,
    "getitem": _getitem,
    "dropout": _dropout,
    "to": _cast,
    "float": _cast,
    "double": _cast,
    "contiguous": _cast,
    "detach": _cast,
}
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "linear": tracing.linear,
    "addmm": lambda bias, left, right: tracing.add(bias, tracing.matmul(left, right)),
    "matmul": tracing.matmul,
    "mm": tracing.matmul,
    "add": _arithmetic(tracing.add),
    "sub": _arithmetic(tracing.subtract),
    "mul": _arithmetic(tracing.multiply),
    "div": _arithmetic(tracing.divide),
    "truediv": _arithmetic(tracing.divide),
    "neg": lambda x: tracing.multiply(x, np.array(-1)),
    "sum": _sum,
    "cat": _cat,
    "concat": _cat,
    "index_select": lambda x, dim, index: tracing.take(x, constant(index), dim),
    "index_add": _index_add,
    "clone": lambda x: x,
}
