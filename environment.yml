name: pacbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - arviz-stats>=0.6
  - charset-normalizer>=3.3
  - gymnasium>=1.2
  - h5py>=3.11
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - jupytext>=1.16
  - lazy-loader>=0.4
  - matplotlib-base>=3.10
  - nbval>=0.11
  - numba>=0.61.2
  - numpy>=2.2
  - openpyxl>=3.1
  - pandas>=2.2.2
  - papermill>=2.6
  - pillow>=10.1
  - pyarrow>=17
  - pydantic>=2
  - pyyaml>=6.0.1
  - scipy>=1.15
  - seaborn>=0.13
  - tqdm>=4.66
  # for the tests
  - distributed
  - hatchling
  - hypothesis
  - pytest
  - pytest-xdist>=3.8
  - pip:
      - --editable .[minigrid]
