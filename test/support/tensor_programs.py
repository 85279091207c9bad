"""Random programs on integer vectors at the linalg stage, each with a NumPy function that computes the same.

They are dense in what bufferization can get wrong: aliases, updates, captures and tensors that change size in loops.
"""

import itertools
import random

import numpy as np

T = "tensor<?xi64>"
_MAP = "affine_map<(i) -> (i)>"


class Program:
    """`text` takes two non-empty vectors and a count; `evaluate` is its meaning."""

    def __init__(self, seed, length=8):
        self.random, self.lines, self.numbers = random.Random(seed), [], itertools.count()
        results, self.steps = self.block(["%a", "%b"], length, depth=0, results=3)
        self.results = results
        self.text = f"""
        func.func @main(%a: {T}, %b: {T}, %count: tensor<i64>) -> ({types(results)}) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          %zero = arith.constant 0 : i64
          %one = arith.constant 1 : i64
          %trips = tensor.extract %count[] : tensor<i64>
          %n = arith.index_cast %trips : i64 to index
          {chr(10).join(self.lines)}
          return {", ".join(results)} : {types(results)}
        }}"""

    def evaluate(self, a, b, count):
        return run(self.steps, {"%a": a, "%b": b, "%n": int(count)}, self.results)

    def name(self):
        return f"%v{next(self.numbers)}"

    def emit(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def pick(self, visible):
        """Mostly a recent value, so that many die early."""
        return self.random.choice(visible[-3:] if self.random.random() < 0.7 else visible)

    def block(self, visible, length, depth, results):
        """The values that a new block yields, and its steps: the names that each defines, and their function."""
        visible, steps = list(visible), []
        simple = [self.insert, self.insert, self.add, self.mirror, self.view, self.concat, self.halve, self.constant]
        simple += [self.insert_slice, self.pad, self.two_results]
        for _ in range(length):
            nests = depth < 2 and self.random.random() < 0.35
            build = self.random.choice([self.branch, self.loop, self.repeat] if nests else simple)
            steps.append(build(visible, depth) if nests else build(self.pick(visible), self.pick(visible)))
            visible += steps[-1][0]
        return [self.pick(visible) for _ in range(results)], steps

    def size(self, x):
        return self.emit(f"tensor.dim {x}, %c0 : {T}")

    def first(self, x):
        return self.emit(f"tensor.extract {x}[%c0] : {T}")

    def generic(self, inputs, outputs, body):
        operands, names = [*inputs, *outputs], [self.name() for _ in outputs]
        self.lines.append(f"""{", ".join(names)} = linalg.generic
            {{indexing_maps = [{", ".join([_MAP] * len(operands))}], iterator_types = ["parallel"]}}
            ins({", ".join(inputs)} : {types(inputs)}) outs({", ".join(outputs)} : {types(outputs)}) {{
            ^bb0({", ".join(f"%e{k}: i64" for k in range(len(operands)))}):
              {body}
            }} -> {f"({types(outputs)})" if len(outputs) > 1 else T}""")
        return names

    def destination(self, x):
        return x if self.random.random() < 0.5 else self.emit(f"tensor.empty({self.size(x)}) : {T}")

    def insert(self, x, y):
        value = self.emit(f"arith.addi {self.first(y)}, %one : i64")
        name = self.emit(f"tensor.insert {value} into {x}[%c0] : {T}")
        return [name], lambda v: [np.append(v[y][0] + 1, v[x][1:])]

    def add(self, x, y):
        body = f"%y = tensor.extract {y}[%c0] : {T}\n%s = arith.addi %e0, %y : i64\nlinalg.yield %s : i64"
        return self.generic([x], [self.destination(x)], body), lambda v: [v[x] + v[y][0]]

    def mirror(self, x, _):
        last = self.emit(f"arith.subi {self.size(x)}, %c1 : index")
        body = f"""%i = linalg.index 0 : index
            %j = arith.subi {last}, %i : index
            %m = tensor.extract {x}[%j] : {T}
            %s = arith.subi %e0, %m : i64
            %t = arith.addi %s, %e1 : i64
            linalg.yield %t : i64"""
        return self.generic([x], [x], body), lambda v: [2 * v[x] - v[x][::-1]]

    def two_results(self, x, _):
        body = "%p = arith.addi %e0, %one : i64\n%q = arith.addi %e0, %e0 : i64\nlinalg.yield %p, %q : i64, i64"
        return self.generic([x], [self.destination(x), self.destination(x)], body), lambda v: [v[x] + 1, v[x] * 2]

    def view(self, x, _):
        matrix = "tensor<?x1xi64>"
        column = self.emit(f"tensor.expand_shape {x} [[0, 1]] output_shape [{self.size(x)}, 1] : {T} into {matrix}")
        updates = self.random.random() < 0.5
        if updates:
            column = self.emit(f"tensor.insert %one into {column}[%c0, %c0] : {matrix}")
        name = self.emit(f"tensor.collapse_shape {column} [[0, 1]] : {matrix} into {T}")
        return [name], lambda v: [np.append(1, v[x][1:]) if updates else v[x]]

    def concat(self, x, y):
        head = self.emit(f"tensor.extract_slice {y}[0] [1] [1] : {T} to tensor<1xi64>")
        name = self.emit(f"tensor.concat dim(0) {x}, {head} : ({T}, tensor<1xi64>) -> {T}")
        return [name], lambda v: [np.append(v[x], v[y][0])]

    def every_other(self, x):
        longer = self.emit(f"arith.addi {self.size(x)}, %c1 : index")
        return self.emit(f"arith.divui {longer}, %c2 : index")

    def halve(self, x, _):
        return [self.emit(f"tensor.extract_slice {x}[0] [{self.every_other(x)}] [2] : {T} to {T}")], lambda v: [
            v[x][::2]
        ]

    def insert_slice(self, x, y):
        size = self.emit(f"arith.minsi {self.every_other(x)}, {self.size(y)} : index")
        part = self.emit(f"tensor.extract_slice {y}[0] [{size}] [1] : {T} to {T}")

        def meaning(v):
            result, count = v[x].copy(), min(len(v[x][::2]), len(v[y]))
            result[::2][:count] = v[y][:count]
            return [result]

        return [self.emit(f"tensor.insert_slice {part} into {x}[0] [{size}] [2] : {T} into {T}")], meaning

    def pad(self, x, y):
        body = f"^bb0(%i: index):\n%y = tensor.extract {y}[%c0] : {T}\ntensor.yield %y : i64"
        name = self.emit(f"tensor.pad {x} low[1] high[0] {{\n{body}\n}} : {T} to {T}")
        return [name], lambda v: [np.append(v[y][0], v[x])]

    def constant(self, *_):
        values = [self.random.randrange(4) for _ in range(2)]
        static = self.emit(f"arith.constant dense<{values}> : tensor<2xi64>")
        return [self.emit(f"tensor.cast {static} : tensor<2xi64> to {T}")], lambda v: [np.array(values)]

    def region(self, visible, depth, count):
        return self.block(visible, self.random.randrange(4), depth + 1, count)

    def names(self):
        return [self.name() for _ in range(self.random.randint(1, 2))]

    def branch(self, visible, depth):
        x, names, arms = self.pick(visible), self.names(), []
        bit = self.emit(f"arith.andi {self.first(x)}, %one : i64")
        even = self.emit(f"arith.cmpi eq, {bit}, %zero : i64")
        for opening in (f"{', '.join(names)} = scf.if {even} -> ({types(names)}) {{", "} else {"):
            self.lines.append(opening)
            arms.append(self.region(visible, depth, len(names)))
            self.lines.append(f"scf.yield {', '.join(arms[-1][0])} : {types(names)}")
        self.lines.append("}")
        return names, lambda v: run(arms[v[x][0] & 1][1], v, arms[v[x][0] & 1][0])

    def loop(self, visible, depth):
        names = self.names()
        initial, carried = [self.pick(visible) for _ in names], [self.name() for _ in names]
        pairs = ", ".join(f"{c} = {i}" for c, i in zip(carried, initial))
        header = f"scf.for {self.name()} = %c0 to %n step %c1 iter_args({pairs}) -> ({types(names)})"
        self.lines.append(f"{', '.join(names)} = {header} {{")
        results, steps = self.region(visible + carried, depth, len(names))
        self.lines.append(f"scf.yield {', '.join(results)} : {types(names)}\n}}")

        def meaning(v):
            values = [v[name] for name in initial]
            for _ in range(v["%n"]):
                values = run(steps, v | dict(zip(carried, values)), results)
            return values

        return names, meaning

    def repeat(self, visible, depth):
        start, (name, before, after, i, j) = self.pick(visible), (self.name() for _ in range(5))
        both = f"({T}, index)"
        self.lines.append(f"{name}, {self.name()} = scf.while ({before} = {start}, {i} = %c0) : {both} -> {both} {{")
        forwarded, first = self.region([*visible, before], depth, 1)
        again = self.emit(f"arith.cmpi slt, {i}, %n : index")
        self.lines.append(f"scf.condition({again}) {forwarded[0]}, {i} : {T}, index")
        self.lines.append(f"}} do {{\n^bb0({after}: {T}, {j}: index):")
        results, second = self.region([*visible, after], depth, 1)
        following = self.emit(f"arith.addi {j}, %c1 : index")
        self.lines.append(f"scf.yield {results[0]}, {following} : {T}, index\n}}")

        def meaning(v):
            (value,) = run(first, v | {before: v[start]}, forwarded)
            for _ in range(v["%n"]):
                (value,) = run(second, v | {after: value}, results)
                (value,) = run(first, v | {before: value}, forwarded)
            return [value]

        return [name], meaning


def types(names):
    return ", ".join([T] * len(names))


def run(steps, outer, results):
    values = dict(outer)
    for names, meaning in steps:
        values.update(zip(names, meaning(values)))
    return [values[name] for name in results]
