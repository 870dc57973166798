"""Maps the top-level folders under the one import name `rxvigil`, and compiles the Cython kernels."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

FOLDERS = ("cli", "pipelines", "sccs_core", "configs")
CHECKED = os.environ.get("RXVIGIL_BOUNDS_CHECK") == "1"

kernels = [
    Extension(
        ".".join(("rxvigil", *source.with_suffix("").parts)),
        [str(source)],
        include_dirs=[str(source.parent)],
        depends=[str(header) for header in source.parent.glob("*.h")],
        extra_compile_args=["-O3", "-g0", "-Wno-psabi"],
    )
    for source in sorted(Path("sccs_core").rglob("*.pyx"))
]

setup(
    package_dir={f"rxvigil.{folder}": folder for folder in FOLDERS},
    packages=[f"rxvigil.{name}" for name in find_packages() if name.split(".")[0] in FOLDERS],
    package_data={"": ["*.pyi", "*.yaml", "sql/*.sql", "templates/*"]},
    include_package_data=False,
    ext_modules=cythonize(
        kernels,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
