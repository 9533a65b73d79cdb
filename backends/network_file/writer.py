"""Writing the network file, a node a line."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import orjson

from reluc.backends.floats import stats_of
from reluc.backends.network_file import FORMAT, VERSION
from reluc.backends.network_file.certificate import packed_certificate
from reluc.backends.network_file.numbers import digest, spelt
from reluc.backends.network_file.ports import meaning_entries, port_entries, ports_digest
from reluc.backends.tensors import Concatenations, stage_rows
from reluc.ir.network import Network


def write(network: Network, file: BinaryIO) -> None:
    interface = network.interface
    source, result = port_entries(interface, network.meaning)
    file.write(b'{"format":%s,"version":%d,\n' % (_json(FORMAT), VERSION))
    file.write(b'"graph":{"name":%s,\n' % _json(interface.name))
    file.write(b'"input":[%s],\n' % _json(source))
    file.write(b'"output":[%s],\n"node":[' % _json(result))
    for index, node in enumerate(_nodes(network)):
        file.write((b",\n" if index else b"\n") + _json(node))
    file.write(b"]}")
    for key, value in _further_keys(network):
        file.write(b",\n%s:" % _json(key))
        file.write(_json(value))
    file.write(b"}\n")


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _nodes(network: Network) -> Iterator[dict[str, Any]]:
    rows, reads = network.rows, Concatenations(network)
    bounds, read_starts = stage_rows(network).tolist(), reads.starts.tolist()
    names = ["x", *(f"h{layer}" for layer in range(1, len(network.layers)))]
    for stage, columns in enumerate(reads.widths.tolist()):
        first, last = bounds[stage], bounds[stage + 1]
        terms = slice(rows.starts[first], rows.starts[last])
        result = "y" if stage == len(names) - 1 else f"z{stage + 1}"
        yield {
            "op_type": "Gemm",
            "input": [names[tensor] for tensor in reads.tensors[read_starts[stage] : read_starts[stage + 1]].tolist()],
            "output": [result],
            "bias": spelt(rows.biases[first:last]),
            "weight": {
                "dims": [last - first, columns],
                "indptr": rows.starts[first : last + 1] - terms.start,
                "indices": reads.columns[terms],
                "values": spelt(rows.weights[terms]),
            },
        }
        if result != "y":
            yield {"op_type": "Relu", "input": [result], "output": [names[stage + 1]]}


def _further_keys(network: Network) -> Iterator[tuple[str, Any]]:
    yield from meaning_entries(network).items()
    yield "digest", digest(network.interface, network.rows, network.upper)
    yield "ports_digest", ports_digest(network.interface, network.meaning)
    if network.notes:
        yield "notes", dict(network.notes)
    if network.upper is not None:
        yield "precision", stats_of(network).precision
        yield "ranges", spelt(network.upper)
    if len(network.net_names):
        nets = network.net_rows
        forms = {"indptr": spelt(nets.starts), "indices": spelt(nets.sources), "values": spelt(nets.weights)}
        yield "nets", {"names": list(network.net_names), "bias": spelt(nets.biases), "weight": forms}
    if network.certificate:
        yield "certificate", packed_certificate(network.certificate)
