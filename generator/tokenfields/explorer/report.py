"""The report and the token table: everything about a scene, for people and programs."""

from collections.abc import Iterator

from tokenfields import versions
from tokenfields.explorer import quantities as q
from tokenfields.explorer import readings
from tokenfields.explorer.scene import Scene
from tokenfields.formats import report as stored
from tokenfields.formats.report import Report, TokenRecord


def report(scene: Scene, tokens: list[TokenRecord] | None = None) -> Report:
    """Report on the scene. A caller that writes the tokens by itself passes an empty list of them."""
    document: Report = {
        "format": versions.REPORT,
        "settings": scene.current.as_dict(),
        "statistics": scene.get(readings.summary),
        "brittle_share": scene.get(readings.brittle_share),
        "probe": scene.get(readings.probe),
        "tokens": list(token_records(scene)) if tokens is None else tokens,
    }
    if gauge := scene.get(readings.gauge):
        document["gauge"] = gauge
    if loss := scene.get(readings.loss):
        document["pruning"] = loss
    scene.subject.add_to(scene, document)
    return document


def token_records(scene: Scene) -> Iterator[TokenRecord]:
    wins = q.scored_wins(scene).tolist() if scene.settings.states == "real" else None
    firsts = scene.get(q.vocabulary).duplicate_of.tolist()
    for record, first in zip(table_records(scene), firsts, strict=True):
        if first != record["id"]:
            record["duplicate_of"] = first
        if wins is not None:
            record["wins"] = wins[record["id"]]
        yield record


def token_table(scene: Scene) -> str:
    return stored.token_table(table_records(scene))


def table_records(scene: Scene) -> Iterator[TokenRecord]:
    v = scene.get(q.vocabulary)
    labels, has_bias = scene.get(q.labels), v.has_bias
    points, bias, scale = v.points.tolist(), v.bias.tolist(), v.scale.tolist()
    ids = scene.subject.ids(scene)
    naive_norm = v.naive_norm(q.shift(scene)).tolist()
    has_mass = scene.subject.has_averages
    mass = scene.run(q.over_sphere).mass.tolist() if has_mass else [0.0] * len(v)
    area, kept_area = v.cells.area.tolist(), scene.get(q.kept_cells).area.tolist()
    reachable, pruned = v.cells.reachable.tolist(), scene.get(q.pruned).tolist()
    for token, label in enumerate(labels):
        record: TokenRecord = {
            "id": token,
            "label": label,
            "point": points[token],
            "bias": bias[token],
            "scale": scale[token],
            "naive_norm": naive_norm[token],
            "area": area[token],
            "kept_area": kept_area[token],
            "mass": mass[token],
            "reachable": reachable[token],
            "pruned": pruned[token],
        }
        if not has_bias:
            del record["bias"]
        if not has_mass:
            del record["mass"]
        if ids:
            record["model_id"] = ids[token]
        yield record
