"""Loads and stores of a vector, each in the cheapest form that its offsets allow."""

from __future__ import annotations

import operator
from functools import partial, reduce

from xdsl.dialects import memref, vector
from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, VectorType, bf16, f32, i1, i8, i32, i64
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import UINT64
from unspool.dialects.repairs.missing_ops import GatherOp, ScatterOp
from unspool.passes.builders.scalars import Scalar, literal, splat
from unspool.passes.schedules.cpu.buffers import load, load_vector, store_vector
from unspool.passes.schedules.cpu.lanes import LaneArithmetic
from unspool.passes.targets.processors import Target

MOST_SHUFFLED = 4
"""Elements that lie within this many vectors are loaded with their neighbours and picked out, which beats a gather."""
_BYTES_IN_A_WORD = 8


class Accesses:
    """For one block. Only the first `active` lanes touch memory."""

    def __init__(self, arithmetic: LaneArithmetic, active: Dim | None, target: Target) -> None:
        self._target = target
        self._arithmetic = arithmetic
        self._lanes = arithmetic.lanes
        self._active = self._lanes.count if active is None else dims.minimum(active, self._lanes.count)
        self._masks: dict[Shape, SSAValue] = {}

    def mask(self, guards: Shape = ()) -> SSAValue | None:
        """The lanes that are active and where the guards hold; None if that is all of them."""
        is_partial = self._active != self._lanes.count
        if not guards and not is_partial:
            return None
        if guards not in self._masks:
            of_type = self._lanes.vector_of(i1)
            parts = [splat(self._arithmetic.all_of(guards), of_type)] if guards else []
            if is_partial:
                parts.append(current().value(vector.CreateMaskOp, (current().index(self._active),), of_type))
            self._masks[guards] = reduce(operator.and_, map(Scalar, parts)).value
        return self._masks[guards]

    def load(self, memory: SSAValue, offset: Dim, guards: Shape = ()) -> SSAValue:
        """Where a guard fails it gives zero. An element that every lane shares stays a scalar."""
        builder = current()
        element = elements.element_of(memory.type)
        if not any(map(self._arithmetic.varies, (offset, *guards))):
            holds = dims.all_of(*guards)
            return builder.branch(holds, lambda: [load(memory, offset)], lambda: [literal(0, element)])[0]

        if self._is_contiguous(offset):
            return self._load_guarded_run(memory, offset - self._lanes.index, guards)
        for attempt in (self._load_stretched, self._load_nearby, self._load_by_bytes, self._load_listed):
            if (value := attempt(memory, offset, guards)) is not None:
                return value
        return self._gather(memory, self._scattered(offset, guards))

    def _load_guarded_run(self, memory: SSAValue, first: Dim, guards: Shape) -> SSAValue:
        """Most vectors meet no padding, which is worth a test if bytes would otherwise be loaded lane by lane."""
        mask = self.mask(guards)
        masked = partial(self._load_run, memory, first, mask)
        is_whole = self._active == self._lanes.count
        if mask is None or not is_whole or elements.element_of(memory.type) != i8 or self._has_masked_loads(memory):
            return masked()
        is_inside = Scalar(mask).across_lanes("and").value
        return current().branch(is_inside, lambda: [self._load_run(memory, first, None)], lambda: [masked()])[0]

    def _load_run(self, memory: SSAValue, first: Dim, mask: SSAValue | None) -> SSAValue:
        if mask is None:
            return load_vector(memory, first, self._lanes.count)
        of_type = self._lanes.vector_of(elements.element_of(memory.type))
        return current().value(
            vector.MaskedLoadOp, (memory, current().index(first), mask, literal(0, of_type)), of_type
        )

    def _gather(self, memory: SSAValue, places: tuple[SSAValue, ...], *, is_nearby: bool = False) -> SSAValue:
        of_type = self._lanes.vector_of(elements.element_of(memory.type))
        op = current().emit(GatherOp, (memory, *places, literal(0, of_type)), of_type)
        if is_nearby:
            op.attributes[GatherOp.NEARBY] = UnitAttr()
        return op.results[0]

    def _load_stretched(self, memory: SSAValue, offset: Dim, guards: Shape) -> SSAValue | None:
        """Along an axis that may be broadcast, the lanes are either one element or a run."""
        same, varying = self._arithmetic.split(offset)
        choice = dims.arguments(varying, "where")
        if not choice:
            return None
        is_stretched, shared, own = choice
        if any(map(self._arithmetic.varies, (is_stretched, shared, *guards))) or not self._is_contiguous(own):
            return None
        mask = self.mask(guards)
        return current().branch(
            is_stretched,
            lambda: [splat(self.load(memory, same + shared, guards), self._lanes.vector_of(i1))],
            lambda: [self._load_run(memory, same + own - self._lanes.index, mask)],
        )[0]

    def _load_nearby(self, memory: SSAValue, offset: Dim, guards: Shape) -> SSAValue | None:
        """Short strides, reversals and repetitions: a few runs, and shuffles."""
        count = self._lanes.count
        same, varying = self._arithmetic.split(offset)
        places = self._arithmetic.by_lane(varying)
        if places is None or max(places) - min(places) >= MOST_SHUFFLED * count:
            return None
        low = min(places)
        end = max(places) + 1
        mask = self.mask(guards)
        is_masked = mask is not None or end - low < count
        # An element is loaded if its first lane is on. Only guards can turn that off and leave a later one on.
        if is_masked and (not self._has_masked_loads(memory) or (guards and len(set(places)) < count)):
            return None

        result = None
        for start in range(low, end, count):
            # The last run overlaps the one before it, so that it ends with the last element.
            start = start if is_masked else min(start, end - count)
            wanted = self._mask_of_run(places, start, mask) if is_masked else None
            run = self._load_run(memory, same + start, wanted)
            picks = [count + at - start if 0 <= at - start < count else lane for lane, at in enumerate(places)]
            result = shuffle(result or run, run, picks)
        return result

    def _has_masked_loads(self, memory: SSAValue) -> bool:
        """Elsewhere LLVM loads lane by lane."""
        is_wide = elements.dtype_of(memory.type).itemsize >= 4
        return self._target.has("avx512bw") or (self._target.has("avx2") and is_wide)

    def _mask_of_run(self, places: list[int], start: int, mask: SSAValue | None) -> SSAValue:
        """Which elements of the run from `start` some lane wants."""
        count = self._lanes.count
        readers = [places.index(at) if at in places else count for at in range(start, start + count)]
        of_type = self._lanes.vector_of(i1)
        return shuffle(mask or literal(1, of_type), literal(0, of_type), readers)

    def _load_by_bytes(self, memory: SSAValue, offset: Dim, guards: Shape) -> SSAValue | None:
        """Indices that are bytes leave the vector eight at a time, and are taken apart by the idle scalar units."""
        same, varying = self._arithmetic.split(offset)
        codes = self._arithmetic.bytes_of(varying)
        if codes is None or self.mask(guards) is not None or self._lanes.count % _BYTES_IN_A_WORD:
            return None
        builder = current()
        words = builder.value(
            vector.BitcastOp, (codes,), elements.vector_type(i64, self._lanes.count // _BYTES_IN_A_WORD)
        )
        result = literal(0, self._lanes.vector_of(elements.element_of(memory.type)))
        for lane in range(self._lanes.count):
            number, place = divmod(lane, _BYTES_IN_A_WORD)
            if place == 0:
                word = Scalar(builder.insert(vector.ExtractOp(words, [number], i64)).result, UINT64)
            code = ((word >> 8 * place) & 0xFF).index()
            found = load(memory, same + self._arithmetic.as_dim(code.value))
            result = builder.insert(vector.InsertOp(found, result, [lane])).result
        return result

    def _load_listed(self, memory: SSAValue, offset: Dim, guards: Shape) -> SSAValue | None:
        """A table's indices often count up, or lie close together. A test costs far less than a gather."""
        builder = current()
        same, varying = self._arithmetic.split(offset)
        if not self._arithmetic.is_from_table(varying):
            return None
        mask = self.mask(guards)
        scattered = self._scattered(offset, guards)
        listed = self._arithmetic.index(varying)
        first = builder.insert(vector.ExtractOp(listed.value, [0], INDEX)).result
        start = same + self._arithmetic.as_dim(first)
        distances = listed - Scalar(first)

        def gather() -> list[SSAValue]:
            return [self._gather(memory, scattered)]

        def permute() -> list[SSAValue]:
            *_, wanted = scattered
            return [self._gather(memory, (builder.index(start), distances.value, wanted), is_nearby=True)]

        if self._target.permutes(elements.dtype_of(memory.type).itemsize, self._lanes.count):
            return builder.branch(self._is_out_of_reach(memory, start, distances, mask).value, gather, permute)[0]
        strays = _in_any_lane(distances.ne(self._arithmetic.index(self._lanes.index)), mask)
        return builder.branch(strays.value, gather, lambda: [self._load_run(memory, start, mask)])[0]

    def _is_out_of_reach(self, memory: SSAValue, start: Dim, distances: Scalar, mask: SSAValue | None) -> Scalar:
        """Whether the two vectors from `start` miss a wanted element, or leave the buffer."""
        reach = 2 * self._lanes.count
        size = Scalar(current().value(memref.DimOp, (memory, current().index(0)), INDEX))
        place = self._arithmetic.index(start)
        leaves_buffer = (place < 0) | (place > size - reach)
        return leaves_buffer | _in_any_lane((distances < 0) | (distances >= reach), mask)

    def store(self, value: SSAValue, memory: SSAValue, offset: Dim) -> None:
        """Floats are rounded on their way into a panel of bfloat16."""
        builder = current()
        if (elements.element_of(value.type), elements.element_of(memory.type)) == (f32, bf16):
            value = Scalar(value).flushing_bfloat16().value
        if not self._arithmetic.varies(offset) and not isinstance(value.type, VectorType):
            builder.emit(memref.StoreOp, (value, memory, builder.index(offset)))
            return

        value = splat(value, self._lanes.vector_of(i1))
        first = offset - self._lanes.index
        if not self._is_contiguous(offset):
            builder.emit(ScatterOp, (memory, *self._scattered(offset, ()), value))
        elif (mask := self.mask()) is None:
            store_vector(value, memory, first)
        elif not self._target.has("avx512bw") and self._lanes.count.bit_count() == 1:
            _store_in_pieces(value, self._lanes.count, memory, first, dims.maximum(self._active, 0))
        else:
            builder.emit(vector.MaskedStoreOp, (memory, builder.index(first), mask, value))

    def _is_contiguous(self, offset: Dim) -> bool:
        _, varying = self._arithmetic.split(offset)
        return self._lanes.count > 1 and varying == self._lanes.index

    def _scattered(self, offset: Dim, guards: Shape) -> tuple[SSAValue, SSAValue, SSAValue]:
        """The base, the offsets from it and the mask of a gather or a scatter."""
        same, varying = self._arithmetic.split(offset)
        values = self._arithmetic.by_lane(varying)
        if values is not None and all(abs(value) < 2**31 for value in values):
            offsets = self._arithmetic.constants(values, i32)  # One instruction then serves twice as many lanes.
        else:
            offsets = splat(self._arithmetic.index(varying).value, self._lanes.vector_of(INDEX))
        mask = self.mask(guards) or literal(1, self._lanes.vector_of(i1))
        return current().index(same), offsets, mask


def _store_in_pieces(value: SSAValue, lanes: int, memory: SSAValue, first: Dim, count: Dim) -> None:
    """The first `count` of its `lanes`, a power of two, with one store for each bit of `count`.

    A masked store takes some processors with AVX2 a dozen cycles, and goes lane by lane on those without.
    """
    builder = current()
    builder.branch(dims.at_least(count, lanes), partial(store_vector, value, memory, first))
    while lanes > 1:
        lanes //= 2
        of_type = elements.vector_type(elements.element_of(value.type), lanes)
        low, high = (
            builder.value(vector.ShuffleOp, (value, value), of_type, mask=DenseArrayBase.from_list(i64, list(picks)))
            for picks in (range(lanes), range(lanes, 2 * lanes))
        )
        has_piece = dims.at_least(count % (2 * lanes), lanes)
        builder.branch(has_piece, partial(store_vector, low, memory, first + count - count % (2 * lanes)))
        value = Scalar(builder.condition(has_piece)).where(Scalar(high), Scalar(low)).value


def _in_any_lane(condition: Scalar, mask: SSAValue | None) -> Scalar:
    return (condition if mask is None else condition & Scalar(mask)).in_any_lane()


def shuffle(a: SSAValue, b: SSAValue, lanes: list[int]) -> SSAValue:
    """The given lanes of `a` followed by `b`."""
    return current().value(vector.ShuffleOp, (a, b), a.type, mask=DenseArrayBase.from_list(i64, lanes))
