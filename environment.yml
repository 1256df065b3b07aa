# The dependencies themselves are listed in pyproject.toml, and pinned in requirements.lock.
name: nhl-forecast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - make
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[lab,dev]
