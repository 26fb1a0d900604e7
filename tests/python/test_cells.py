"""The MindSpore-style front, in both modes and on every device."""

import copy
import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opdock
import opdock.cells as ms
import opdock.cells.common.dtype as mstype
import opdock.cells.context as context
import opdock.cells.ops.operations as P
from opdock.cells import Parameter, ParameterTuple, Tensor, nn, ops
from opdock.cells.common.api import ms_function
from opdock.cells.common.initializer import initializer
from opdock.cells.ops import PrimitiveWithInfer, prim_attr_register
from opdock.cells.ops import functional as F
from opdock.cells.ops.composite import GradOperation
from opdock.cells.ops.operations import _grad_ops as G

X = np.float32([1, 4, 9])
MODES = {
    "pynative": {"mode": context.PYNATIVE_MODE},
    "graph": {"mode": context.GRAPH_MODE},
    "fused": {"mode": context.GRAPH_MODE, "enable_graph_kernel": True},
}


@pytest.fixture(autouse=True)
def restored_context():
    before = dict(context.settings)
    yield
    context.set_context(**before)


@pytest.fixture(params=MODES)
def mode(request):
    context.set_context(**MODES[request.param])


@pytest.fixture
def everywhere(mode, device):
    context.set_context(device_target={"cpu": "CPU", "cuda": "GPU", "ascend": "Ascend"}[device])
    return device


def listed(value):
    return tuple(map(listed, value)) if isinstance(value, tuple) else value.asnumpy().tolist()


class Affine(nn.Cell):
    def __init__(self):
        super().__init__()
        self.square = P.CusSquare()
        self.weight = Parameter(Tensor([2.0, 2.0, 2.0]), name="weight")
        self.bias = Parameter(initializer("ones", [3]))
        self.frozen = Parameter(Tensor(0.0), "frozen", requires_grad=False)
        self.scale = 1.0

    def construct(self, x, z):
        return (self.square(x) * self.weight + self.bias * z) * self.scale + self.frozen


def test_a_cell_runs_on_the_contexts_device(everywhere):
    y = Affine()(Tensor(X), Tensor(X))
    assert isinstance(y, Tensor)
    assert y.device.startswith(everywhere)
    assert (y.shape, y.dtype, listed(y)) == ((3,), mstype.float32, [3, 36, 171])
    assert (y == Tensor([3.0, 36.0, 171.0])).asnumpy().all()


def test_every_form_of_grad_operation(everywhere):
    net, x, z = Affine(), Tensor(X), Tensor(-X)
    params = ParameterTuple(net.trainable_params())
    dx, dz, dw, db = [4, 16, 36], [1, 1, 1], [1, 16, 81], [-1, -4, -9]
    for flags, expected in [
        ((False, False), dx),
        ((True, False), (dx, dz)),
        ((False, True), (dw, db)),
        ((True, True), ((dx, dz), (dw, db))),
    ]:
        assert listed(GradOperation(*flags)(net, params)(x, z)) == expected
        with_sens = GradOperation(*flags, sens_param=True)(net, params)
        for found in (with_sens(x, z, Tensor([2.0] * 3)), with_sens(x, z, sens=Tensor([2.0] * 3))):
            assert_array_equal(listed(found), 2 * np.array(expected))


def test_parameters_and_attributes_are_read_at_each_call(everywhere):
    net, x = Affine(), Tensor(X)
    outer = nn.SequentialCell([Twice(net)])

    def first_values():
        return [listed(run(x))[0] for run in (lambda x: net(x, x), outer, GradOperation()(outer))]

    assert first_values() == [3, 3, 5]
    net.weight.set_data(Tensor([3.0] * 3))
    assert first_values() == [4, 4, 7]
    net.weight.set_data(Tensor([5.0]), slice_shape=True)
    assert first_values() == [6, 6, 11]
    net.bias = Parameter(Tensor(2.0))
    assert first_values() == [7, 7, 12]
    net.scale = -1.0
    assert first_values() == [-7, -7, -12]


class Twice(nn.Cell):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def construct(self, x):
        return self.net(x, x)


def test_graph_mode_traces_once():
    context.set_context(mode=context.GRAPH_MODE)
    traces = []

    class Counting(Affine):
        def construct(self, x):
            traces.append(x.shape)
            return x * self.weight

    net = Counting()
    for step in range(3):
        net.weight.set_data(float(step))
        assert listed(net(Tensor(X))) == list(step * X)
        GradOperation(get_by_list=True)(net, ParameterTuple([net.weight]))(Tensor(X))
    assert len(traces) == 2


def test_enable_graph_kernel_fuses():
    net, x = Affine(), Tensor(X)
    unfused = len(net.explain(x, x).kernels)
    context.set_context(enable_graph_kernel=True)
    assert len(net.explain(x, x).kernels) == 1 < unfused


def test_scalars_steer_and_take_no_gradient_slot(mode):
    class Steered(nn.Cell):
        def construct(self, rate, pair, count):
            return pair[0] * rate + pair[1] if rate > 0 else pair[0] * count

    x, count = Tensor(X), Tensor([1, 2, 3], mstype.int32)
    assert listed(Steered()(-1.0, (x, x), count)) == [1, 8, 27]
    gradients = GradOperation(get_all=True)(Steered())(2.0, (x, x), count)
    assert listed(gradients) == (([2, 2, 2], [1, 1, 1]), [0, 0, 0])
    assert gradients[1].dtype == mstype.int32
    with pytest.raises(TypeError, match="int32"):
        GradOperation()(P.Square())(count)


def test_operator_objects(everywhere):
    x = Tensor(np.ones((2, 3), np.float32))
    assert listed(P.ReduceSum(True)(x, 1)) == [[3], [3]]
    assert listed(P.ReduceSum(keep_dims=False)(x)) == 6
    assert listed(P.BiasAdd("NHWC")(x, Tensor(X)))[0] == [2, 5, 10]
    assert listed(G.BiasAddGrad()(x)) == [2, 2, 2]
    assert P.AddN()((1.0, 2.0)) == 3.0
    assert P.Cast()(x, mstype.float16).dtype == np.float16
    assert ops.Reshape()(x, (-1,)).shape == (6,)
    assert P.Shape()(P.BroadcastTo((4, -1, 3))(x)) == (4, 2, 3)
    assert listed(F.squared_difference(ops.addn([x, x]), F.zeros_like(x)).sum(0)) == [8, 8, 8]
    assert listed((x > 0).all()) is True
    assert listed(Tensor(X)[1:]) == [4, 9]


def test_bad_operator_objects():
    with pytest.raises(TypeError, match="keep_dims"):
        P.ReduceSum(1)
    with pytest.raises(ValueError, match="data_format"):
        P.BiasAdd("NCWH")
    with pytest.raises(TypeError, match="Square"):
        P.Square(1)
    with pytest.raises(TypeError, match="Square"):
        P.Square()(Tensor(X), Tensor(X))
    with pytest.raises(AttributeError, match="Square"):
        P.Sqare()


def test_jit_on_a_method_with_a_gradient_inside(mode):
    class Grad(nn.Cell):
        def __init__(self, net):
            super().__init__()
            self.grad = GradOperation(get_all=True, sens_param=True)
            self.net = net

        @ms_function
        def construct(self, x, sens):
            assert opdock.is_tracing()
            return self.grad(self.net)(x, sens)

    assert listed(Grad(P.Square())(Tensor(X), Tensor(X))) == ([2, 32, 162],)
    assert listed(Grad(P.Square())(Tensor([3]), Tensor([1]))) == ([0],)
    assert listed(GradOperation()(GradOperation()(ms.jit(lambda x: x**3)))(Tensor(X))) == [
        6,
        24,
        54,
    ]


def test_a_training_step_inside_a_cell(everywhere):
    class Step(nn.Cell):
        def __init__(self):
            super().__init__()
            self.weight = Parameter(Tensor([4.0]))
            self.descend = P.AssignSub()

        def loss(self):
            return self.weight * self.weight

        def construct(self):
            loss, slope = ms.value_and_grad(self.loss, None, self.weight)()
            self.descend(self.weight, 0.25 * slope)
            return loss

    step = Step()
    assert [listed(step()) for _ in range(3)] == [[16], [4], [1]]


def test_grad_by_position_with_aux(mode):
    found, aux = ms.grad(lambda a, b: (a * b, a + 1), (0, 1), has_aux=True)(
        Tensor(2.0), Tensor(3.0)
    )
    assert (listed(found), listed(aux)) == ((3, 2), (3,))


class Bend(PrimitiveWithInfer):
    @prim_attr_register
    def __init__(self, gain=1.0, note="unknown to the schema"):
        self.init_prim_io_names(inputs=["x"], outputs=["y"])

    def infer_shape(self, x_shape):
        return x_shape

    def infer_dtype(self, x_dtype):
        return x_dtype


def test_primitive_with_infer(mode, load_plugin):
    load_plugin("python_left")
    assert (Bend(2.0).gain, listed(Bend(2.0)(Tensor(X)))) == (2, [3, 36, 171])
    assert listed(GradOperation()(Bend())(Tensor(X))) == [3, 9, 19]

    own_gradient = Bend()
    own_gradient.get_bprop = lambda: lambda x, out, dout: (dout * (out - x),)
    assert listed(GradOperation()(own_gradient)(Tensor(X))) == [1, 16, 81]

    wrong = Bend()
    wrong.infer_shape = lambda shape: [7]
    with pytest.raises(ValueError, match=r"Bend: infer_shape gives \[7\]"):
        wrong(Tensor(X))


def test_a_cells_bprop(mode):
    class Clipped(nn.Cell):
        def construct(self, x, z):
            return x * z

        def bprop(self, x, z, out, dout):
            return F.minimum(dout * z, 5.0), None

    gradients = GradOperation(get_all=True)(Twice(Clipped()))(Tensor(X))
    assert listed(gradients) == ([1, 4, 5],)


def test_parameters():
    net = nn.SequentialCell(Twice(Affine()), Twice(Affine()))
    names = [parameter.name for parameter in ParameterTuple(net.trainable_params())]
    assert names == ["0.net.weight", "0.net.bias", "1.net.weight", "1.net.bias"]
    assert net.set_train()[1].net.training

    weight = net[0].net.weight
    before = weight.asnumpy()
    weight.set_data(np.float64([7, 8, 9]))
    assert (before[0], weight.dtype, listed(weight)) == (2, "float32", [7, 8, 9])
    assert copy.deepcopy(net)[0].net.weight.name == "0.net.weight"
    with pytest.raises(ValueError, match="shape"):
        weight.set_data(Tensor([1.0]))
    with pytest.raises(TypeError, match="Tensor"):
        ParameterTuple([Tensor(X)])
    with pytest.raises(ValueError, match="'w'"):
        ParameterTuple([Parameter(X, "w"), Parameter(X, "w")])


def test_a_compiled_cell_is_collected():
    context.set_context(mode=context.GRAPH_MODE)
    net = Affine()
    GradOperation()(net)(net(Tensor(X), 1.0), 1.0)
    alive = weakref.ref(net)
    del net
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    "keys",
    [{"mode": 2}, {"device_target": "cpu"}, {"device_id": 4096}, {"device_id": -1}, {"mod": 0}],
)
def test_bad_settings_change_nothing(keys):
    with pytest.raises(ValueError, match=next(iter(keys))):
        context.set_context(enable_graph_kernel=True, **keys)
    assert context.get_context("enable_graph_kernel") is False


def test_an_absent_device_is_an_error(mode):
    context.set_context(device_target="GPU", device_id=4095)
    with pytest.raises(RuntimeError, match="cuda"):
        Affine()(Tensor(X), 1.0)
    with pytest.raises(RuntimeError, match="cuda"):
        P.AddN()((1.0, 2.0))


def test_grad_operation_takes_bools():
    with pytest.raises(TypeError, match="get_all"):
        GradOperation(1)
