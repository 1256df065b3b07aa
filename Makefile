# Keeps to GNU Make 3.81, which macOS ships. `make help` lists the targets.

ifdef GRAPH
# The graph of one run. `python -m nhl make` works out which run is meant, removes the receipts
# (*.done) of steps whose games, settings or code have changed, and calls Make again in its folder.
STEP = exec "$$NHL_PYTHON" -m nhl step $(basename $@)

ingest.done backtest.done: ; $(STEP)
fit.done timeline.done: | ingest.done ; $(STEP)
diagnostics.done games.done playoffs.done: | fit.done ; $(STEP)
team-%.done: | games.done playoffs.done ; $(STEP)
report.done: | diagnostics.done games.done playoffs.done ; $(STEP)

else

define HELP
make season=2023         ingest, fit, diagnostics, games and playoffs; each is also a target
make timeline            every morning's odds, from preseason on
make team team=CGY       one club's outlook
make report              the run as static HTML
make backtest            score the models: seasons=2022-2026 models="dynamic elo" odds=FILE
make fetch               update a season and the two before it from the NHL's API
make lab                 open the notebooks in JupyterLab
make test, lint, bench   in a checkout of the source
make clean               remove posteriors, figures and reports; never tables or fetched data

season=2023              or 2022-23, or 20222023; by default the current season
as_of=2023-01-15         know only the games before that day; or preseason, or playoffs
model=dynamic            or shootout, pairwise, or the path of your own .py
params=FILE              YAML of further notebook parameters: priors, draws, chains
sims=1000000 seed=1917   simulated seasons, and the random seed
results=FILE             your own CSV or xlsx, laid over the stored games for this run
offline=1                use no network
out=DIR                  write this run's folders under DIR
endef
export HELP

# Variables reach Python through the environment, unexpanded: neither Make nor a shell reads what is
# in them. An `out` in the environment is ignored, since Nix shells set one.
out =
define pass_on
export NHL_MAKE_$(1) := $$(value $(1))
unexport $(1)
endef
VARIABLES := season as_of model params sims seed results offline out team seasons models odds
$(foreach name,$(VARIABLES),$(eval $(call pass_on,$(name))))
MAKEOVERRIDES :=
GIVEN := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
export NHL_MAKE_unknown := $(filter-out $(VARIABLES) PYTHON SHELL NHL_%,$(GIVEN))

# `python -m nhl init` names its interpreter in local.mk. Otherwise a script finds an environment
# that has everything, or builds .venv.
-include local.mk
export PYTHON
export NHL_MAKE := $(MAKE)
set_up = NHL_PYTHON="$${PYTHON:-$$(python3 scripts/environment.py $(1))}" && \
	export NHL_PYTHON PYTHONPATH="$$PWD$${PYTHONPATH:+:$$PYTHONPATH}"
python_with = $(set_up) && exec "$$NHL_PYTHON"

RUN_GOALS := all ingest fit diagnostics games playoffs timeline team backtest report fetch clean
.PHONY: $(RUN_GOALS) run help lab test lint bench

$(RUN_GOALS): run
	@:

run:
	@$(call python_with) -m nhl make $(filter $(RUN_GOALS),$(MAKECMDGOALS))

help:
	@echo "$$HELP"

lab:
	@$(call python_with,lab) -m jupyterlab

test:
	@$(call python_with,dev) -m pytest -n 2 --dist loadgroup

lint:
	@$(call python_with,dev) -m ruff check .
	@$(call python_with,dev) -m ruff format --check .
	@$(call python_with,dev) -m mypy

bench:
	@$(call python_with) -m bench

endif
