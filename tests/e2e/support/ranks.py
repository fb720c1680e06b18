"""The program under Open MPI's mpirun, on this machine alone."""

import re
import shutil
import subprocess

import pytest

from support.program import BUILD, Clickd, wait_until

LOCAL = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
CROWDED = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
QUICK_ENDS = ["--mca", "odls_base_sigkill_timeout", "0"]


class Ranks(Clickd):
    def __init__(self, clickd, count):
        if not ((BUILD / "libclickd_mpi.so").exists() and shutil.which("ompi_info")):
            pytest.skip("needs a build with the MPI plug-in, and Open MPI's mpirun")
        super().__init__(clickd.folder, clickd.device)
        self.count = count
        self.defaults.append("runtime.threads=1")
        # Open MPI does not free all that it allocates.
        self.environment["ASAN_OPTIONS"] += ":detect_leaks=0"

    def launcher(self):
        """Launchers that share a folder for their sessions remove it under each other."""
        apart = ["--mca", "orte_tmpdir_base", str(self.folder)]
        return ["mpirun", "--allow-run-as-root", *LOCAL, *CROWDED, *QUICK_ENDS, *apart]

    def command_line(self, *words):
        return [*self.launcher(), "-n", str(self.count), *super().command_line(*words)]

    def run(self, *words, **options):
        stdin = {} if "input" in options else {"stdin": subprocess.DEVNULL}
        return super().run(*words, **stdin, **options)

    def common_error(self, *words, **options):
        """From a run in which the ranks fail within a second. Otherwise each speaks for itself."""

        def of_all():
            message = self.error(*words, **options)
            return not re.search(r"rank \d+, on ", message) and message

        return wait_until(of_all, "the ranks to fail together", 60)
