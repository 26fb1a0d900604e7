"""A function that disagrees with its schema gives one error, which shows the right declaration."""

import re

import pytest

TWO_INPUTS = {"inputs": [{"name": "x", "type": "T"}, {"name": "n", "type": "int64"}]}
TWO_OUTPUTS = {"outputs": [{"name": "y", "type": "T"}, {"name": "z", "type": "bool"}]}
TWO_TYPES = {"types": {"T": ["float32", "float64"]}}
UNARY = "template <class T> T f(T x)"
PAIR = "template <class T> opdock::Tuple<T, bool> f(T x)"


def attr(kind):
    return {"attrs": [{"name": "a", "type": kind}]}


# The schema's keys, what the author wrote, and what the error must show.
ELEMENT_MISTAKES = {
    "Missing": ({}, "", UNARY),
    "TooFew": ({}, "template <class T> T f();", UNARY),
    "TooMany": ({}, "template <class T> T f(T x, T y);", UNARY),
    "Order": (TWO_INPUTS, "template <class T> T f(long n, T x);", "T f(T x, std::int64_t n)"),
    "Narrow": (TWO_INPUTS, "template <class T> T f(T x, int n);", "T f(T x, std::int64_t n)"),
    "OneType": (TWO_TYPES, "float f(float x);", f"{UNARY}`; T is float or double"),
    "NoAttr": (attr("float"), "template <class T> T f(T x);", "T f(T x, T a)"),
    "IntForFloat": (attr("float"), "template <class T> T f(T x, long a);", "T f(T x, T a)"),
    "IntForBool": (attr("bool"), "template <class T> T f(T x, int a);", "T f(T x, bool a)"),
    "Chars": (attr("string"), "template <class T> T f(T, const char*);", "std::string_view a)"),
    "Void": ({}, "template <class T> void f(T x);", UNARY),
    "Pointer": ({}, "template <class T> T* f(T x);", UNARY),
    "Written": ({}, "template <class T> T f(T& x);", UNARY),
    "TupleForOne": ({}, "template <class T> opdock::Tuple<T, T> f(T x);", UNARY),
    "OneForTuple": (TWO_OUTPUTS, "template <class T> T f(T x);", PAIR),
    "TupleSize": (TWO_OUTPUTS, "template <class T> opdock::Tuple<T, T, T> f(T x);", PAIR),
    "Fold": (
        {"inputs": [{"name": "x", "type": "T", "variadic": True}]},
        "template <class T> T f(T x);",
        "T f(T so_far, T next)",
    ),
    "Backward": (
        {"kernels": {"cpu": {"backward": "f"}}, "formula": "x"},
        "template <class T> T f(T dy);",
        "backward kernel `template <class T> T f(T x, T dy)",
    ),
}

COPY = "void f(opdock::Context& ctx, opdock::In<T> x, opdock::Out<T> y)"


def kernel(parameters, result="void"):
    return f"template <class T> {result} f({parameters});"


def argument(side, **keys):
    return {side: [{"name": "x" if side == "inputs" else "y", "type": "T", **keys}]}


PLAIN = kernel("Context&, In<T>, Out<T>")
GENERAL_MISTAKES = {
    "Missing": ({}, "", COPY),
    "NoContext": ({}, kernel("In<T>, Out<T>"), COPY),
    "InForOut": ({}, kernel("Context&, In<T>, In<T>"), COPY),
    "Order": ({}, kernel("Context&, Out<T>, In<T>"), COPY),
    "Status": ({}, kernel("Context&, In<T>, Out<T>", result="int"), COPY),
    "Float": (attr("float"), kernel("Context&, In<T>, Out<T>, float"), "y, double a)"),
    "Vector": (
        attr("int[]"),
        kernel("Context&, In<T>, Out<T>, std::vector<long>"),
        "opdock::Span<std::int64_t> a)",
    ),
    "Acc": (
        {"types": {"T": ["float16"]}, **argument("outputs", type="acc(T)", like="x")},
        PLAIN,
        "opdock::Out<opdock::Acc<T>> y)`; T is opdock::half",
    ),
    "Mutable": (argument("inputs", mutable=True), PLAIN, "opdock::InOut<T> x"),
    "Dynamic": (argument("outputs", shape=["?"]), PLAIN, "opdock::DynOut<T> y"),
    "List": (
        argument("inputs", variadic=True) | argument("outputs", shape=[]),
        PLAIN,
        "opdock::List<opdock::In<T>> x",
    ),
    "NoState": (
        {"kernels": {"cpu": {"forward": "f", "state": {"type": "Plan"}}}},
        PLAIN,
        "ctx, Plan& state, opdock::In<T> x",
    ),
    "StateConstructor": (
        {"kernels": {"cpu": {"forward": "f", "state": {"type": "Plan", "attrs": ["a"]}}}}
        | attr("int"),
        kernel("Context&, Plan&, In<T>, Out<T>, long"),
        "state constructor `Plan(opdock::Context& ctx, std::int64_t a)",
    ),
    "Infer": (
        {"kernels": {}, "infer": "f", **argument("outputs", view_of="x")},
        "void f(const Meta&, MetaOut);",
        "infer function `void f(const opdock::Meta& x, opdock::MetaOut& y)",
    ),
    "Backward": (
        {"kernels": {"cpu": {"backward": "f"}}, "formula": "x"},
        PLAIN,
        "opdock::In<T> x, opdock::In<T> dy, opdock::Out<T> dx)",
    ),
}

PREAMBLE = (
    "#include <opdock/kernel.hpp>\n#include <opdock/tuple.hpp>\n"
    "using namespace opdock; struct Plan { Plan(Context&) {} };\n"
)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize(
    ("form", "mistakes"), [("elementwise", ELEMENT_MISTAKES), ("general", GENERAL_MISTAKES)]
)
def test_each_mistake_shows_the_expected_signature(project, need, compiler, form, mistakes):
    # One compile serves them all: each op's function `f` gets a name of its own.
    def rename(value, op):
        if isinstance(value, dict):
            return {key: rename(item, op) for key, item in value.items()}
        return re.sub(r"\bf\b", f"f{op}", value) if isinstance(value, str) else value

    make_op = getattr(project, form)
    project.schema(*(rename(make_op(op, "f", **keys), op) for op, (keys, *_) in mistakes.items()))
    lines = [rename(source, op) for op, (_, source, _) in mistakes.items()]
    project.write("mistakes.cpp", PREAMBLE + "\n".join(lines))

    log = project.fail_to_build(CXX=need(compiler))
    errors = [line for line in log.splitlines() if "error: " in line]
    assert len(errors) == len(mistakes), log
    for line, (op, (_, source, expected)) in enumerate(mistakes.items(), PREAMBLE.count("\n") + 1):
        (error,) = [error for error in errors if re.search(rf"\b{op}: the schema expects", error)]
        assert rename(expected, op) in error
        assert f"mistakes.cpp:{line if source else 1}:" in error


def test_a_kernel_with_no_source_to_be_in(project):
    project.schema(project.general("Copy", "copy", devices=["cuda"]))
    project.write("other.cpp", "")
    log = project.fail_to_build()
    assert "void copy(opdock::Context& ctx" in log
    assert "belongs in a .cu source" in log


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_forms_that_are_right(project, need, compiler):
    mixed = {
        "types": {"T": ["float32"], "U": ["float64"]},
        "attrs": [{"name": "to", "type": "dtype", "binds": "U", "default": "float64"}],
        "outputs": [{"name": "y", "type": "U"}],
    }
    fixed = {
        "types": {},
        "inputs": [{"name": "x", "type": "float32"}],
        "outputs": [{"name": "y", "type": "float32"}],
    }
    five = {"outputs": [{"name": name, "type": "T"} for name in "abcde"]}
    both = ("cpu", "cuda")
    project.schema(
        project.elementwise("Overloaded", "overloaded", both, **TWO_TYPES),
        project.elementwise("Prefix", "twice", both, **mixed),
        project.elementwise("Fixed", "twice", both, **fixed),
        project.elementwise("LibraryName", "tanh", both),
        project.elementwise("SdkName", "max", both, **attr("float")),
        project.elementwise("Five", "five", both, **five),
    )
    project.write(
        "right.hpp",
        """
        #include <algorithm>
        #include <cmath>
        #include <opdock/math.hpp>
        static float overloaded(float x) { return x + 1; }
        static double overloaded(double x) { return x + 2; }
        namespace { template <class T> auto twice(T x) { return x + x; } }
        template <class T> T tanh(T x) { return x + 3; }
        template <class T> const T& max(const T& x, const T& a) { return std::max(x, a); }
        template <class T> auto five(T x) { return opdock::Tuple(x, 2, true, 4.0, 5 * x); }
        """,
    )
    log = project.build(CXX=need(compiler), CXXFLAGS="-Wall -Wextra -Wpedantic -Wshadow -Werror")
    assert "warning" not in log.replace("warning: could not check", "")
    assert project.run("Overloaded", "[1]", "--dtype", "float64") == [[3]]
    assert project.run("Prefix", "[3]") == project.run("Fixed", "[3]") == [[6]]
    assert project.run("LibraryName", "[1]") == [[4]]
    assert project.run("SdkName", "[1,9]", "--attr", "a=5") == [[5, 9]]
    assert project.run("Five", "[3]") == [[3], [2], [1], [4], [15]]
