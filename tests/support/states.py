"""Ways in which a function can read something that changes between its calls.

Each takes a first value, and gives a function that reads it and one that puts another in its place.
"""

import builtins
import collections
import contextvars
import dataclasses
import functools
import math
import threading
import types

import numpy as np

import lanewise as lw
from lanewise import ops

WAYS = {}


def way(function):
    WAYS[function.__name__] = function
    return function


def _defined(source, **names):
    """The function `read` of a new module."""
    exec(source, names)
    return names["read"], names


def _on_attribute(holder, first, name="value"):
    write = functools.partial(setattr, holder, name)
    write(first)
    return write


@way
def closure(value):
    def write(new):
        nonlocal value
        value = new

    return lambda: value, write


@way
def global_name(first):
    read, names = _defined("def read(): return value", value=first)
    return read, functools.partial(names.__setitem__, "value")


@way
def global_in_a_comprehension(first):
    read, names = _defined("def read(): return [(lambda: value)() for _ in 'a'][0]", value=first)
    return read, functools.partial(names.__setitem__, "value")


@way
def global_that_hides_a_builtin(first):
    read, names = _defined("def read(): return abs(0) + first", first=first)
    return read, lambda new: names.update(abs=lambda _: new - first)


@way
def builtin(first):
    own = vars(builtins) | {"value": first}
    return _defined("def read(): return value", __builtins__=own)[0], functools.partial(own.__setitem__, "value")


@way
def globals_call(first):
    read, names = _defined("def read(): return globals()['value']", value=first)
    return read, functools.partial(names.__setitem__, "value")


@way
def evaluated(first):
    read, names = _defined("def read(): return eval('value')", value=first)
    return read, functools.partial(names.__setitem__, "value")


@way
def function_globals(first):
    read, names = _defined("def read(): return (lambda: 0).__globals__['value']", value=first)
    return read, functools.partial(names.__setitem__, "value")


@way
def generator_frame(first):
    read, names = _defined("def read(): return (i for i in ()).gi_frame.f_globals['value']", value=first)
    return read, functools.partial(names.__setitem__, "value")


@way
def module_attribute(first):
    module = types.ModuleType("settings")
    return lambda: module.value, _on_attribute(module, first)


@way
def module_under_another_name(first):
    module = types.ModuleType("settings")
    return lambda: [module][0].size, _on_attribute(module, first, "size")


@way
def patched_library(first):
    module = types.ModuleType("math")
    module.cos = math.cos
    return lambda: first * module.cos(0), lambda new: setattr(module, "cos", lambda _: new / first)


@way
def attribute(first):
    holder = types.SimpleNamespace()
    return lambda: holder.value, _on_attribute(holder, first)


@way
def attribute_of_a_replaced_object(first):
    holder = types.SimpleNamespace(inner=types.SimpleNamespace(value=first))
    return lambda: holder.inner.value, lambda new: setattr(holder, "inner", types.SimpleNamespace(value=new))


@way
def attribute_after_a_branch(first):
    holder, other, chosen = types.SimpleNamespace(), np.ones(1), True
    return lambda: (holder if chosen else other).size, _on_attribute(holder, first, "size")


@way
def attribute_by_getattr(first):
    holder, name = types.SimpleNamespace(), "value"
    return lambda: getattr(holder, name), _on_attribute(holder, first)


@way
def class_attribute(first):
    kind = type("Settings", (), {})
    instance = kind()
    return lambda: instance.value, _on_attribute(kind, first)


@way
def instance_that_hides_its_class(first):
    instance = type("Settings", (), {"value": first})()
    return lambda: instance.value, functools.partial(setattr, instance, "value")


@way
def slot(first):
    holder = dataclasses.make_dataclass("Holder", ["value"], slots=True)(first)
    return lambda: holder.value, _on_attribute(holder, first)


@way
def property_(first):
    holder = type("Holder", (), {"value": property(lambda self: self._value)})()
    return lambda: holder.value, _on_attribute(holder, first, "_value")


@way
def computed_attribute(first):
    holder = type("Holder", (), {"__getattr__": lambda self, name: self._value})()
    return lambda: holder.value, _on_attribute(holder, first, "_value")


@way
def overloaded_operator(first):
    holder = type("Holder", (), {"__pos__": lambda self: self.value})()
    return lambda: +holder, _on_attribute(holder, first)


@way
def method(first):
    holder = type("Holder", (), {"get": lambda self: self.value})()
    return lambda: holder.get(), _on_attribute(holder, first)


@way
def method_of_another_object(first):
    kind = type("Holder", (), {"get": lambda self: self.value})
    holder = types.SimpleNamespace()

    def write(new):
        holder.get = kind().get
        holder.get.__self__.value = new

    write(first)
    return lambda: holder.get(), write


@way
def bound_method(first):
    holder = type("Holder", (), {"get": lambda self: self.value})()
    return holder.get, _on_attribute(holder, first)


@way
def named_tuple_with_a_property(first):
    box = [first]
    record = type("Record", (collections.namedtuple("Base", "a"),), {"size": property(lambda self: box[0])})(0)
    return lambda: record.size, functools.partial(box.__setitem__, 0)


@way
def function_attribute(first):
    def holder():
        pass

    return lambda: [holder][0].size, _on_attribute(holder, first, "size")


@way
def default(first):
    def read(value=first):
        return value

    return read, lambda new: setattr(read, "__defaults__", (new,))


@way
def keyword_default(first):
    def read(*, value=first):
        return value

    return read, functools.partial(read.__kwdefaults__.__setitem__, "value")


@way
def replaced_code(first):
    read, names = _defined("def read(): return first", first=first)

    def write(new):
        names[f"name{len(names)}"] = new
        read.__code__ = _defined(f"def read(): return name{len(names) - 1}")[0].__code__

    return read, write


@way
def partial_keyword(first):
    read = functools.partial(lambda value: value, value=first)
    return read, functools.partial(read.keywords.__setitem__, "value")


@way
def list_that_grows(first):
    values = [first]
    return lambda: values[-1], values.append


@way
def long_list(first):
    values = [0] * 5000 + [first]
    return lambda: values[-1], functools.partial(values.__setitem__, -1)


@way
def nested_containers(first):
    inner = [first]
    outer = ({"inner": inner},)
    return lambda: outer[0]["inner"][0], functools.partial(inner.__setitem__, 0)


@way
def key_that_appears(first):
    options = {}
    return lambda: options.get("value", first), functools.partial(options.__setitem__, "value")


@way
def order_of_a_dict(first):
    options = {"a": first, "b": first}

    def write(new):
        oldest, other = options
        options[other] = new
        options[oldest] = options.pop(oldest)

    return lambda: next(iter(options.values())), write


@way
def none_at_first(first):
    holder = types.SimpleNamespace(value=None)
    return lambda: first if holder.value is None else holder.value, functools.partial(setattr, holder, "value")


@way
def deque(first):
    values = collections.deque([first], 1)
    return lambda: values[0], values.append


@way
def thread_local(first):
    holder = threading.local()
    return lambda: holder.value, _on_attribute(holder, first)


@way
def context_variable(first):
    variable = contextvars.ContextVar("value", default=first)
    return variable.get, variable.set


@way
def inner_fused_function(first):
    read, write = closure(first)
    inner = lw.fuse(lambda: read())
    return lambda: inner(), write


def _in_place(memory, first, read):
    def write(new):
        memory[-4:] = new

    write(first)
    return read, write


@way
def small_array(first):
    memory = np.zeros(4, np.float32)
    return _in_place(memory, first, lambda: memory)


@way
def strided_array(first):
    memory = np.zeros(8, np.float32)[::-2]
    return _in_place(memory, first, lambda: memory)


@way
def number_from_an_array(first):
    memory = np.zeros(5000, np.float32)
    return _in_place(memory, first, lambda: float(memory.max()))


@way
def end_of_a_large_array(first):
    memory = np.zeros(300_000, np.float32)
    return _in_place(memory, first, lambda: memory[-4:] + 0)


@way
def base_of_a_view(first):
    memory = np.zeros(5, np.float32)
    view = memory[:1]
    return _in_place(memory, first, lambda: view.base[1:])


@way
def buffer(first):
    data = bytearray(16)
    return _in_place(np.frombuffer(data, np.float32), first, lambda: np.frombuffer(data, np.float32))


@way
def array_in_an_op(first):
    memory = np.zeros(4, np.float32)
    steps = [ops.add(memory)]
    return _in_place(memory, first, lambda: lw.eltwise(np.zeros(4, np.float32), steps))


@way
def replaced_ops(first):
    holder = types.SimpleNamespace(steps=[ops.add(first)])
    return lambda: lw.eltwise(np.zeros(4, np.float32), holder.steps), lambda new: setattr(holder, "steps", ops.add(new))


@way
def array_in_a_plan(first):
    memory = np.zeros(4, np.float32)
    plan = lw.plan(lw.eltwise, memory, [ops.add(memory)])
    return _in_place(memory, first, lambda: plan(np.zeros(4, np.float32)))


@way
def array_in_a_graph(first):
    memory, graph = np.zeros(4, np.float32), lw.Graph()
    graph.output(graph.input(4, np.float32) + memory)
    run = graph.compile()
    return _in_place(memory, first, lambda: run(np.zeros(4, np.float32)))
