"""GPU work through hip-python. Usage: python_work.py CODE_OBJECT (alone | spawn | workers)"""

import multiprocessing
import os
import signal
import sys

import rocprof_py

WORKERS = 8


def checked(returned):
    assert returned[0] == 0, returned
    return returned[-1]


def work(code_object, workgroups):
    """Three launches of that many workgroups, in a range, and a copy of as many KiB."""
    from hip import hip

    module = checked(hip.hipModuleLoad(code_object.encode()))
    kernel = checked(hip.hipModuleGetFunction(module, b"_Z5firstv"))
    stream = checked(hip.hipStreamCreate())
    size = workgroups * 1024
    memory = checked(hip.hipMalloc(size))
    with rocprof_py.range(f"work {workgroups}"):
        for _ in range(3):
            checked(hip.hipModuleLaunchKernel(kernel, workgroups, 1, 1, 64, 1, 1, 0, stream, None, None))
    checked(hip.hipMemcpy(memory, bytearray(size), size, hip.hipMemcpyKind.hipMemcpyHostToDevice))
    checked(hip.hipDeviceSynchronize())


def work_with_the_others(code_object, workgroups, all_have_worked):
    work(code_object, workgroups)
    all_have_worked.wait()


def die_early(code_object):
    from hip import hip

    checked(hip.hipModuleLoad(code_object.encode()))
    os.kill(os.getpid(), signal.SIGKILL)


def run_all(processes):
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    print(*(process.exitcode for process in processes))


def main(code_object, scenario):
    if scenario == "alone":
        work(code_object, 2)
    elif scenario == "spawn":
        run_all([multiprocessing.get_context("spawn").Process(target=work, args=(code_object, 2))])
    else:
        # Forked workers end by _exit.
        forking = multiprocessing.get_context("fork")
        barrier = forking.Barrier(WORKERS - 1)
        arguments = [(code_object, workgroups, barrier) for workgroups in range(1, WORKERS)]
        workers = [forking.Process(target=work_with_the_others, args=each) for each in arguments]
        run_all([*workers, forking.Process(target=die_early, args=(code_object,))])


if __name__ == "__main__":
    main(*sys.argv[1:])
