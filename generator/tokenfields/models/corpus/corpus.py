"""A corpus gives the windows of its two halves, in an order that is spread over all of its text."""

import bisect
import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tokenfields.errors import Message, Private, TokenfieldsError
from tokenfields.models.corpus import reading
from tokenfields.models.corpus.chats import ChatTemplate
from tokenfields.models.corpus.documents import Chat, Document, Split, chunk_of, count_chunks, splits_of
from tokenfields.models.corpus.encoder import Encoder
from tokenfields.models.corpus.files import JSON, TEXT, find_files
from tokenfields.models.corpus.windows import Fitted, fitted_chunk, shortened
from tokenfields.text import terminal_safe

#: A language model wrote this everyday English for the project, so no older model was trained on it.
GENERAL_TEXT = Path(__file__).parents[2] / "bundled" / "general.txt"
#: A corpus of up to this size is read whole.
SMALL_BYTES = 8 << 20
#: A larger corpus is sampled in blocks of about a chunk's size. Each sample has more, up to a limit.
_FIRST_BLOCKS, _MOST_BLOCKS = 256, 8192

Sample = tuple[list[Document], list[Document]]
"""A sample holds chunks to calibrate on, and chunks that are held out."""


class Corpus:
    """The calibration text in some files and folders.

    Creating it reads a small corpus whole, or the first sample of a large one. It raises `TokenfieldsError`
    with the place and the cause of what cannot be read. Unless it `holds_out`, all of it is the first half.
    """

    def __init__(self, paths: Sequence[str | Path], holds_out: bool = True) -> None:
        self._holds_out = holds_out
        files, self._left_out = find_files(paths)
        self._files = list(map(reading.measured, files))
        self._name = terminal_safe(str(paths[0])) if len(paths) == 1 else "The calibration text"
        self._size = sum(file.size for file in self._files)
        self._is_small = self._size <= SMALL_BYTES
        self._splits: set[Split] = set()
        self._has_chats = self._drops_reasoning = False
        self._unanswered: Chat | None = None
        self._first = self._read_whole() if self._is_small else self._read_first()
        if not any(map(any, self._samples())):
            if self._unanswered is None:
                raise TokenfieldsError(f"{self._name} holds no text.")
            cause = 'has no turn by the "assistant", and only such turns are counted'
            raise TokenfieldsError(f"{self._unanswered.place()} {cause}.")

    def chunks(self, held_out: bool) -> Iterator[Document]:
        """Yield all of one half, lazily and always in the same order."""
        for sample in self._samples():
            yield from (sample[held_out][index] for index in scattered(len(sample[held_out])))

    def check(self, encoder: Encoder) -> None:
        """Refuse text that this model cannot read, such as a chat that its template does not take."""
        template = ChatTemplate(encoder.tokenizer)
        template.check([chunk for half in self._first for chunk in half if isinstance(chunk, Chat)])
        self._drops_reasoning |= template.drops_reasoning
        for held_out in {False, self._holds_out}:
            next(self.windows(encoder, held_out, 1))

    def windows(self, encoder: Encoder, held_out: bool, count: int) -> Iterator[Fitted]:
        """Yield one half's excerpts with their windows, until `count` states count or the half ends."""
        left, template = count, ChatTemplate(encoder.tokenizer)
        by_chunk = (fitted_chunk(encoder, template, chunk) for chunk in self.chunks(held_out))
        for excerpt, window in itertools.chain.from_iterable(by_chunk):
            self._drops_reasoning |= template.drops_reasoning
            states = int(window.counted.sum())
            yield (excerpt, window) if states <= left else shortened(encoder, excerpt, window, left)
            if (left := left - states) <= 0:
                return
        if left == count and not self._holds_out:
            raise TokenfieldsError(f"{self._name} is too short: it has no token to predict.")
        if left == count:
            purpose = "hold out" if held_out else "calibrate on"
            raise TokenfieldsError(f"{self._name} is too short to split: it has nothing to {purpose}.")

    @property
    def contents(self) -> str:
        """Say what was read. This is published with a result, so it names no file."""
        formats = sorted(Counter(file.format for file in self._files).items())
        files = " and ".join(f"{count:,} {name} file{'s' if count > 1 else ''}" for name, count in formats)
        chats = " In chats, only the assistant's turns count." if self._has_chats else ""
        return f"The text of {files}.{chats}"

    @property
    def description(self) -> str:
        """Say what was read, and what is held out."""
        if None not in self._splits:
            held_out = "Half of the documents are held out whole."
        elif len(self._splits) == 1:
            held_out = "The second half of each document is held out."
        else:
            held_out = "The second half of a long document is held out, and other documents whole."
        return f"{self.contents} {held_out}"

    @property
    def notes(self) -> list[str | Message]:
        """List what was left out of the text that has been read so far."""
        notes: list[str | Message] = []
        for fault, count in Counter(file.fault for file in self._left_out).items():
            first = next(str(file) for file in self._left_out if file.fault == fault)
            more = f" So {'was 1 more file' if count == 2 else f'were {count - 1:,} more files'}."
            note = "{file} was left out, because it {fault}." + (more if count > 1 else "")
            notes.append(Message(note, file=Private(first, "A file"), fault=fault))
        if self._unanswered is not None:
            notes.append('Chats with no turn by the "assistant" were left out.')
        if self._drops_reasoning:
            notes.append("Reasoning was left out where the model's chat template has no place for it.")
        return notes

    def version(self) -> str:
        """Return a digest of a small corpus's content, or of a large one's paths, sizes and times."""
        digest = hashlib.sha256(ascii([file.format for file in self._files]).encode())
        for file in self._files:
            path = Path(file.path).absolute()
            content = file.content or (path.read_bytes() if self._is_small else None)
            content = content or ascii((path, file.size, path.stat().st_mtime_ns)).encode()
            digest.update(hashlib.sha256(content).digest())
        return digest.hexdigest()

    def _counts(self, document: Document) -> bool:
        """Tell whether a document has anything to count, and remember what the notes say about chats."""
        if isinstance(document, Chat):
            self._has_chats |= bool(document)
            if not document and self._unanswered is None:
                self._unanswered = document
        return bool(document)

    def _splits_of(self, sizes: list[int]) -> list[Split]:
        return splits_of(sizes) if self._holds_out else [False] * len(sizes)

    def _read_whole(self) -> Sample:
        """Read every document, so that the chunks do not depend on how the text was saved."""
        documents = list(filter(self._counts, itertools.chain(*map(reading.all_documents, self._files))))
        sample: Sample = [], []
        for document, split in zip(documents, self._splits_of(list(map(len, documents))), strict=True):
            count = count_chunks(len(document), split, isinstance(document, Chat))
            self._add(sample, split, count, ((k, chunk_of(document, k, count)) for k in range(count)))
        return sample

    def _read_first(self) -> Sample:
        """Check how every file starts, divide the files into blocks, and read the first sample."""
        for file in self._files:
            if file.format != JSON and not file.starts_as_utf8:
                raise reading.not_utf8(str(file))
        sizes = [file.size for file in self._files]
        self._file_splits = self._splits_of(sizes)
        self._starts = [0, *itertools.accumulate(map(count_chunks, sizes, self._file_splits))]
        return self._read_blocks(list(itertools.islice(scattered(self._starts[-1]), _FIRST_BLOCKS)))

    def _samples(self) -> Iterator[Sample]:
        """Yield samples that make up the corpus together. A largest one that is empty ends the search."""
        yield self._first
        if not self._is_small:
            order, size = itertools.islice(scattered(self._starts[-1]), _FIRST_BLOCKS, None), _FIRST_BLOCKS
            while blocks := list(itertools.islice(order, size := min(4 * size, _MOST_BLOCKS))):
                yield (sample := self._read_blocks(blocks))
                if size == _MOST_BLOCKS and not any(sample):
                    return

    def _read_blocks(self, blocks: list[int]) -> Sample:
        sample: Sample = [], []
        for number, group in itertools.groupby(sorted(blocks), lambda k: bisect.bisect(self._starts, k) - 1):
            file, split, first = self._files[number], self._file_splits[number], self._starts[number]
            indices, count = [block - first for block in group], self._starts[number + 1] - first
            if file.format == TEXT:
                chunks = zip(indices, reading.text_chunks(file, indices, count), strict=True)
                self._add(sample, split, count, chunks)
            else:
                self._add_records(sample, number, indices, count)
        return sample

    def _add_records(self, sample: Sample, number: int, indices: list[int], blocks: int) -> None:
        """Add the chunks that lie in some of a file's blocks. A record's chunks lie evenly along it."""
        file, wanted = self._files[number], set(indices)
        ranges = [(index * file.size // blocks, -(-(index + 1) * file.size // blocks)) for index in indices]
        for start, stop, document in reading.documents_at(file, ranges):
            if self._counts(document):
                # A hash decides which records are held out, unless one is much of the corpus.
                coin = hashlib.sha256(f"{number} {start}".encode()).digest()[0] < 128
                split = self._holds_out and (None if 8 * (stop - start) > self._size else coin)
                count = count_chunks(len(document), split, isinstance(document, Chat))
                middles = (start + (k + 0.5) * (stop - start) / count for k in range(count))
                chosen = (k for k, at in enumerate(middles) if int(at * blocks / file.size) in wanted)
                self._add(sample, split, count, ((k, chunk_of(document, k, count)) for k in chosen))

    def _add(self, sample: Sample, split: Split, count: int, chunks: Iterable[tuple[int, Document]]) -> None:
        """Put some of a document's `count` chunks, each given with its index, into their halves."""
        self._splits.add(split)
        for index, chunk in chunks:
            sample[2 * index >= count if split is None else split].append(chunk)


def scattered(count: int) -> Iterator[int]:
    """Yield every index below `count`, in such an order that the first few are spread over all of them."""
    step = round(count * (math.sqrt(5) - 1) / 2)
    while count and math.gcd(step, count) != 1:
        step += 1
    return ((count // 2 + index * step) % count for index in range(count))
