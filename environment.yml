name: pacbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - arviz-stats
  - gymnasium>=1.2
  - ipykernel
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - jupytext>=1.16
  - lazy-loader>=0.4
  - matplotlib-base>=3.10
  - nbval>=0.11
  - numba>=0.61
  - numpy>=2.2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.1
  - pyarrow
  - pydantic>=2
  - pyyaml
  - scipy>=1.15
  - seaborn>=0.13
  - tqdm>=4.66
  # for the tests
  - distributed
  - hatchling
  - hypothesis
  - pytest
  - pytest-xdist
  - pip:
      - --editable .[minigrid]
