"""Which packages a task gets. It is decided by the prompt, and never by gold.

The versions are old because many DS-1000 references fail on pandas 3.
"""

from pathlib import Path

from tthe.domains.python_code import imported
from tthe.experiment.harness import EnvironmentSettings
from tthe.sandboxes.base import Environment, Program
from tthe.tasks.types import Task

PYTHON = "3.11"
PINNED = (
    "matplotlib==3.8.4",
    "numpy==1.26.4",
    "pandas==1.5.3",
    "pyyaml==6.0.2",
    "scikit-learn==1.4.0",
    "scipy==1.12.0",
    "seaborn==0.13.2",
)
ON_DEMAND = {
    "gensim": ("gensim==4.3.2",),
    "statsmodels": ("statsmodels==0.14.1",),
    "tensorflow": (
        "tensorflow-cpu==2.16.1; platform_machine == 'x86_64'",
        "tensorflow==2.16.1; platform_machine != 'x86_64'",
    ),
    "torch": ("torch==2.13.0",),
    "xgboost": ("xgboost==2.0.3",),
}
"""Installed for the tasks whose example imports them."""

_ALWAYS_WARM = "numpy numpy.random numpy.testing pandas"
_WARM = {
    "torch": "torch torch.testing",
    "tensorflow": "tensorflow",
    "matplotlib": "matplotlib.pyplot matplotlib.backends.backend_agg seaborn",
    "seaborn": "matplotlib.pyplot matplotlib.backends.backend_agg seaborn",
    "sklearn": "scipy.stats sklearn",
    "scipy": "scipy.stats sklearn",
}
"""A task's warm parent is the first of these that it uses, so that there are few of them."""

_VARIABLES = (
    ("MPLBACKEND", "agg"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("JOBLIB_MULTIPROCESSING", "0"),
    ("TF_CPP_MIN_LOG_LEVEL", "3"),
    ("TF_ENABLE_ONEDNN_OPTS", "0"),
    ("TF_NUM_INTEROP_THREADS", "1"),
    ("TF_NUM_INTRAOP_THREADS", "1"),
)


def libraries(task: Task) -> set[str]:
    names = {*imported(task.fields["setup"]), task.fields["library"].lower()}
    aliases = {"pytorch": "torch", "keras": "tensorflow", "scikit-learn": "sklearn"}
    return {aliases.get(name, name) for name in names}


def environment(task: Task, settings: EnvironmentSettings) -> Environment:
    if settings.packages is not None:
        return Environment(tuple(settings.packages), settings.python)
    extra = [package for name in sorted(libraries(task)) for package in ON_DEMAND.get(name, ())]
    return Environment((*PINNED, *extra), settings.python or PYTHON)


def program(task: Task, settings: EnvironmentSettings) -> Program:
    used = libraries(task)
    heavy = next((modules for name, modules in _WARM.items() if name in used), "")
    variables = (*_VARIABLES, ("WARM_IMPORTS", f"{_ALWAYS_WARM} {heavy}"))
    guest = Path(__file__).with_name("guest.py")
    return Program(guest, environment(task, settings), variables=variables)
