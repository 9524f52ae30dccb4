"""A comparison as HTML with no script: a whole report, or a notebook cell's output."""

from tokenfields.models.comparing import record
from tokenfields.models.comparing.compare import Compared
from tokenfields.page.cell import encoded, render
from tokenfields.page.pictures.fields_picture import SIDE
from tokenfields.page.pictures.parting_picture import parting_picture
from tokenfields.text import visible


def comparison_html(found: Compared, template: str) -> str:
    images = [cut and encoded(parting_picture(cut)) for cut in found.slices]
    return render(template, report=found.record, images=images, side=SIDE, words=record, visible=visible)
