"""Reading and validating the network file."""

import codecs
import os
from dataclasses import replace
from typing import Any, NamedTuple

import orjson

from reluc.backends.files import PathLike, read_bytes
from reluc.backends.network_file import FORMAT, VERSION
from reluc.backends.network_file.certificate import unpacked_certificate
from reluc.backends.network_file.fields import field, list_field
from reluc.backends.network_file.graph import joined_rows, read_matrix, read_nodes
from reluc.backends.network_file.numbers import digest, parsed
from reluc.backends.network_file.ports import ports_are_intact, read_interface, read_meaning
from reluc.ir.errors import RelucError
from reluc.ir.network import Front, Network
from reluc.ir.ranges import with_ranges

_TOP = "the file"


class NetworkFile(NamedTuple):
    network: Network
    stated_precision: int | None  # a claim, which nothing has checked


def read_network(path: PathLike, certificate: bool = True) -> NetworkFile:
    name = os.fspath(path)
    try:
        return parse_network(read_bytes(path), certificate)
    except RelucError as error:
        error.file = name
        raise


def parse_network(data: bytes, certificate: bool = True) -> NetworkFile:
    document = _document(data)
    graph = field(document, "graph", dict, _TOP)
    [source], [result] = (list_field(graph, key, dict, "the graph", 1) for key in ("input", "output"))
    interface = read_interface(field(graph, "name", str, "the graph", "network"), source, result, document)
    rows, layers = read_nodes(
        field(graph, "node", list, "the graph"),
        field(source, "name", str, "the input"),
        len(interface.inputs),
        field(result, "name", str, "the output"),
        len(interface.outputs),
    )
    network = _with_claims(Network(interface, rows, layers, None), document)
    if certificate and "certificate" in document:
        network = replace(
            network, certificate=unpacked_certificate(document["certificate"], interface, network.neurons)
        )
    return NetworkFile(network, field(document, "precision", int, _TOP, None))


def _document(data: bytes) -> dict[str, Any]:
    try:
        document = orjson.loads(data.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        line = error.doc[error.pos - error.colno + 1 : error.pos + 100].partition("\n")[0]
        cause = f"not a network file, since it is not JSON: {error.msg}"
        raise RelucError(cause, None, error.lineno, error.colno, line) from None
    if type(document) is not dict or document.get("format") != FORMAT:
        raise RelucError(f'not a network file: it lacks "format": "{FORMAT}"')
    if (version := field(document, "version", int, _TOP)) != VERSION:
        raise RelucError(f"the file has version {version}, and this reluc reads version {VERSION}")
    return document


def _with_claims(network: Network, document: dict[str, Any]) -> Network:
    """Add the ranges, the net map and the notes, unless what they speak of was changed after they were written."""
    inputs, neurons = network.input_count, network.neurons
    ranges = field(document, "ranges", list, _TOP, None)
    upper = None if ranges is None else parsed(ranges, '"ranges"')
    notes = field(document, "notes", dict, _TOP, {})
    network = replace(network, meaning=read_meaning(document, notes, network.interface, document["graph"]["input"][0]))
    if document.get("digest") == digest(network.interface, network.rows, upper):
        if upper is not None and (len(upper) != neurons or (upper < 0).any()):
            raise RelucError(f'"ranges" must hold a bound of 0 or more for each of the {neurons:,} neurons')
        if not ports_are_intact(document, network.interface, network.meaning):
            notes = {"file": "the ports were changed after it was written, so its notes are ignored"}
        network = replace(network, upper=upper, notes=notes)
        if "ports_digest" not in document and "check" not in notes:  # built by hand in the first release
            network = replace(network, meaning=replace(network.meaning, outputs_checked=False))
        if nets := field(document, "nets", dict, _TOP, None):
            forms = read_matrix(nets, inputs + neurons, '"nets"')
            names = list_field(nets, "names", str, '"nets"', len(forms.bias))
            network = replace(network, net_names=names, net_rows=joined_rows([forms], forms.indices))
    elif "digest" in document:
        edited = "the weights or ranges were changed after it was written, so its ranges, nets and notes are ignored"
        network = replace(network, notes={"file": edited}, meaning=replace(network.meaning, front=Front.PLAIN))
    if network.meaning.real_data:
        return replace(network, upper=None)
    return with_ranges(network) if network.upper is None else network
