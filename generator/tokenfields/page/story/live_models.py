"""The models that the page offers to download, and the hosts that it may then reach."""

from typing import TypedDict

from tokenfields.transformer.architecture import FAMILIES, MOST_TOKENS
from tokenfields.transformer.loading import MOST_PARAMETERS

HUB = "https://huggingface.co"
#: The Hub answers a request for a large file with a redirect to one of its other hosts.
HUB_HOSTS = (HUB, "https://*.huggingface.co", "https://*.hf.co")
FIRST_TEXT = "In 2024, the capital of France is"
#: The page states these.
LIVE_FACTS = {
    "text": FIRST_TEXT,
    "tokens": MOST_TOKENS,
    "families": FAMILIES,
    "millions": MOST_PARAMETERS // 10**6,
}


class OfferedModel(TypedDict):
    name: str
    about: str
    #: The size of its files, so that the button can name it before anything is fetched.
    megabytes: int


OFFERED: list[OfferedModel] = [
    {
        "name": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "about": "It knows simple facts, and can chat.",
        "megabytes": 271,
    },
    {
        "name": "EleutherAI/pythia-70m",
        "about": "It is the smallest and quickest, and knows little.",
        "megabytes": 168,
    },
    {"name": "openai-community/gpt2", "about": "It is the model that most papers study.", "megabytes": 549},
    {
        "name": "HuggingFaceTB/SmolLM2-360M-Instruct",
        "about": "It answers best, and is the slowest.",
        "megabytes": 726,
    },
]
