"""Runs the tests of the nn ops on their CUDA kernels, built for the CPU by cuda_on_cpu.hpp."""

from pathlib import Path


def test_the_gpu_kernels_pass_on_fibers(run_python, plugin_path):
    source = """
        import sys, opdock, pytest
        assert opdock.op("RoPE") is opdock.load(sys.argv[1]).ops.RoPE
        sys.exit(pytest.main([sys.argv[2], "-q", "-p", "no:cacheprovider", "-k", sys.argv[3]]))
    """
    # Fibers are slow, so one dtype stands for all in the larger tests.
    chosen = "(float16 and not bfloat16) or rope or adamw or misaligned or many_rows or masks"
    plugin = plugin_path("nn_cuda_on_cpu")
    tests = Path(__file__).with_name("test_nn.py")
    run_python(source, plugin, tests, chosen, OPDOCK_PATH=plugin.parent, OPDOCK_TEST_DEVICES="cpu")
