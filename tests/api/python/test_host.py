"""What the host process does changes no result and no verdict. Each case has a process of its own."""

import os
import platform
import subprocess
import sys
import textwrap

import pytest


def passes(script, **environment):
    whole = "import numpy as np, tenet\n" + textwrap.dedent(script)
    done = subprocess.run([sys.executable, "-c", whole], env={**os.environ, **environment}, timeout=200)
    return done.returncode == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it sets MXCSR")
def test_flush_to_zero_stops_at_the_library():
    assert passes("""
        import ctypes
        tiny, small = np.full(1 << 18, 1e-39, np.float32), float(np.float32(1e-39))
        libm, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()

        @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        def flush(_):
            own = (ctypes.c_uint32 * 8)()
            libm.fegetenv(own)
            own[7] |= 0x8040
            libm.fesetenv(own)

        # In the threads of OpenMP's pool too.
        ctypes.CDLL(tenet._native.__file__).GOMP_parallel(flush, None, 2, 0)
        doubled = tenet.compile(lambda x: x + x, tenet.Options(threads=2))
        for _ in range(20):
            assert (doubled(tiny).numpy().view(np.uint32) == tiny.view(np.uint32) * 2).all()
        x = tenet.tensor(1e-39, tenet.f32)
        assert x and x.item() == small and tenet.tensor(5e-324)
        assert tenet.prove("table t for f32\\nr: x * 1e-40 => x * 0.0", cache=False)[0].verdict == "refuted"
        libm.fegetenv(state)
        assert state[7] & 0x8040 == 0x8040
    """)


def test_a_child_computes_after_a_fork_from_beside_a_busy_thread():
    assert passes("""
        import os, signal, threading
        x, is_over = np.zeros(1 << 18, np.float32), threading.Event()

        def work():
            y = tenet.exp(tenet.from_dlpack(x))
            tenet.eval(y, options=tenet.Options(threads=2))
            return (y.numpy() == 1).all()

        def keep_working():
            while not is_over.is_set():
                work()

        assert work()
        threading.Thread(target=keep_working).start()
        statuses = []
        for _ in range(3):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if work() else 1)
            statuses.append(os.waitpid(child, 0)[1])
        is_over.set()
        assert statuses == [0, 0, 0]
    """)


def test_the_thread_count_follows_openmps_variable():
    script = """
        import os
        before = len(os.listdir("/proc/self/task"))
        tenet.eval(tenet.exp(np.zeros(1 << 20, np.float32)))
        assert len(os.listdir("/proc/self/task")) == before
    """
    assert passes(script, OMP_NUM_THREADS="1")


def test_a_gpu_is_fuzzed_after_its_driver_has_started():
    assert passes("""
        import os
        gpu = tenet.Options(backend="ptx", math="exact", simulate=True)
        negated = tenet.compile(lambda x: -x, gpu)
        assert negated(1).item() == -1
        report = tenet.fuzz(gpu, cases=3)
        assert report and report.cases == 3, report
        if (child := os.fork()) == 0:
            try:
                negated(1)
            except tenet.MissingError as error:
                os._exit(0 if "forked" in str(error) else 1)
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
    """)
