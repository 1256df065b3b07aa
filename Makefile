# Each rule runs one notebook through papermill. `make help` lists the targets, and `make -n` shows
# the commands. This file keeps to GNU Make 3.81, which macOS ships.

define HELP
make season=2023         ingest, fit, diagnostics, games and playoffs; each is also a target
make timeline            every morning's odds, from preseason on
make team team=CGY       one club's outlook
make lineups             fetch box scores, which runs use from then on; who matters and who is missing
make report              the run as a static site
make backtest            score the models: seasons=2022-2026 models="dynamic elo" odds=FILE
make fetch               update a season and the two before it from the NHL's API
make lab                 open the notebooks in JupyterLab
make test, lint, bench   in a checkout of the source
make clean               remove posteriors, figures, reports and scratch; never tables or fetched data

season=2023              or 2022-23, or 20222023; by default the current season
as_of=2023-01-15         know only the games before that day; or preseason, or playoffs
model=dynamic            or shootout, pairwise, or the path of your own .py
offline=1                use no network
out=DIR                  write this run's folders under DIR

These, or a model of your own, make the run an experiment, with a folder of its own:
params=FILE              YAML of further notebook parameters: priors, covariates, draws
sims=1000000 seed=1917   simulated seasons, and the random seed
results=FILE             your own CSV or xlsx, laid over the stored games for this run
players=PATH             your own box scores, a file or a folder
news=FILE                who is out, who starts in goal, who joins a club
name=LABEL               what to call the experiment
publish=1                make it the morning's forecast after all, and move `latest`
endef
export HELP

# ---- Which run is meant -------------------------------------------------------------------------

MAIN := ingest fit diagnostics games playoffs
CHORES := help lab test lint bench clean fetch
GOALS := $(or $(MAKECMDGOALS),all)
SEASON_GOALS := $(filter-out $(CHORES) backtest,$(GOALS))

# What you typed reaches Python in quotes and unexpanded. Nix shells set `out` and `name`.
out =
name =
VARIABLES := season as_of model params sims seed results players news offline out name publish team \
	seasons models odds
TYPED := $(foreach v,$(.VARIABLES),$(if $(filter command line,$(origin $(v))),$(v)))
unexport $(VARIABLES) $(filter-out NHL_%,$(TYPED))
MAKEOVERRIDES :=
quote = '$(subst ','\'',$(1))'
GIVEN = $(GOALS) $(foreach v,$(sort $(VARIABLES) $(filter-out PYTHON SHELL NHL_%,$(TYPED))),\
	$(if $(value $(v)),$(call quote,$(v)=$(value $(v)))))
SETTINGS = $(foreach v,$(filter NHL_%,$(TYPED)),$(v)=$(call quote,$(value $(v))))
FLAGS := $(filter-out --% -I% -O%,$(MAKEFLAGS))

# `python -m nhl init` names its interpreter in local.mk. Otherwise a script finds an environment
# that has everything, or builds .venv.
-include local.mk
ifeq (,$(PYTHON)$(filter help,$(GOALS)))
PYTHON := $(shell python3 scripts/environment.py $(if $(filter lab,$(GOALS)),lab) \
	$(if $(filter test lint bench,$(GOALS)),dev))
$(if $(PYTHON),,$(error No Python to run with))
endif
PY = $(call quote,$(PYTHON))

# `plan` brings the games up to date, and prints the run's folder. For each notebook it leaves a
# YAML file of parameters there, which it rewrites only when they change, or the games, the
# notebook's code or a file that it may read. So content decides what is out of date.
plan = $(or $(shell $(SETTINGS) $(PY) -m nhl plan $(1) $(GIVEN) $(if $(findstring n,$(FLAGS)),dry)),\
	$(error No run was started))
SEASON := $(if $(SEASON_GOALS),$(call plan,season),. season)
BACKTEST := $(if $(filter backtest,$(GOALS)),$(call plan,backtest),. backtest)
RUN := $(word 1,$(SEASON))/notebooks/rendered/$(word 2,$(SEASON))
INPUTS := $(word 1,$(SEASON))/data/$(word 2,$(SEASON))/.steps
TEAM := $(word 3,$(SEASON))
REPLAY := $(word 1,$(BACKTEST))/notebooks/rendered/$(word 2,$(BACKTEST))
REPLAY_INPUTS := $(word 1,$(BACKTEST))/data/$(word 2,$(BACKTEST))/.steps

# `make fit` asks for the rendered copy of notebooks/NN_fit.ipynb, and so for any other notebook.
rendered = $(patsubst %_team.ipynb,%_team_$(TEAM).ipynb,$(patsubst notebooks/%,$(RUN)/%,\
	$(foreach goal,$(1),$(wildcard notebooks/[0-9][0-9]_$(goal).ipynb))))
WANTED := $(call rendered,$(if $(filter-out ingest fit,$(SEASON_GOALS)),diagnostics) \
	$(patsubst all,$(MAIN),$(SEASON_GOALS)))

.PHONY: $(CHORES) $(SEASON_GOALS) backtest published compiled
MAKEFLAGS += -j3

$(or $(SEASON_GOALS),all): published
	@:

# After a backtest too, so that a warning about the forecast is the last thing printed.
published: $(if $(filter-out ingest fit diagnostics,$(SEASON_GOALS)),compiled) $(WANTED) $(filter backtest,$(GOALS))
	@$(PY) -m nhl publish $(wordlist 1,2,$(SEASON))

# The first time, the simulator compiles on one core while the model does on another.
compiled:
	@$(PY) -m nhl compile

# ---- The notebooks ------------------------------------------------------------------------------

# `step` moves a notebook and its tables into the run only if papermill succeeds.
PAPERMILL = @$(PY) -m nhl step $@ $^ -- \
	$(PY) -m papermill --kernel python3 --cwd notebooks --stderr-file - \
	--no-progress-bar --no-request-save-on-cell-execute
DRAFT = $(<D)/$(@F)

$(RUN)/01_ingest.ipynb: $(INPUTS)/01_ingest.yaml
	$(PAPERMILL) notebooks/01_ingest.ipynb $(DRAFT) -f $<

$(RUN)/02_fit.ipynb: $(INPUTS)/02_fit.yaml $(RUN)/01_ingest.ipynb
	$(PAPERMILL) notebooks/02_fit.ipynb $(DRAFT) -f $<

$(RUN)/03_diagnostics.ipynb: $(INPUTS)/03_diagnostics.yaml $(RUN)/02_fit.ipynb
	$(PAPERMILL) notebooks/03_diagnostics.ipynb $(DRAFT) -f $<

$(RUN)/04_games.ipynb: $(INPUTS)/04_games.yaml $(RUN)/02_fit.ipynb
	$(PAPERMILL) notebooks/04_games.ipynb $(DRAFT) -f $<

$(RUN)/05_playoffs.ipynb: $(INPUTS)/05_playoffs.yaml $(RUN)/02_fit.ipynb
	$(PAPERMILL) notebooks/05_playoffs.ipynb $(DRAFT) -f $<

$(RUN)/06_timeline.ipynb: $(INPUTS)/06_timeline.yaml $(RUN)/02_fit.ipynb
	$(PAPERMILL) notebooks/06_timeline.ipynb $(DRAFT) -f $<

$(RUN)/07_team_%.ipynb: $(INPUTS)/07_team.yaml $(RUN)/04_games.ipynb $(RUN)/05_playoffs.ipynb
	$(PAPERMILL) notebooks/07_team.ipynb $(DRAFT) -f $< -r team $*

$(RUN)/14_lineups.ipynb: $(INPUTS)/14_lineups.yaml $(RUN)/05_playoffs.ipynb
	$(PAPERMILL) notebooks/14_lineups.ipynb $(DRAFT) -f $<

# The report takes in every other notebook that was asked for, now or earlier.
$(RUN)/09_report.ipynb: $(INPUTS)/09_report.yaml $(sort $(call rendered,$(MAIN)) \
		$(filter-out %/09_report.ipynb,$(WANTED) $(wildcard $(RUN)/06_timeline.ipynb $(RUN)/14_lineups.ipynb $(RUN)/07_team_???.ipynb)))
	$(PAPERMILL) notebooks/09_report.ipynb $(DRAFT) -f $<

$(REPLAY)/01_ingest.ipynb: $(REPLAY_INPUTS)/01_ingest.yaml
	$(PAPERMILL) notebooks/01_ingest.ipynb $(DRAFT) -f $<

$(REPLAY)/08_backtest.ipynb: $(REPLAY_INPUTS)/08_backtest.yaml $(REPLAY)/01_ingest.ipynb
	$(PAPERMILL) notebooks/08_backtest.ipynb $(DRAFT) -f $<

backtest: $(REPLAY)/08_backtest.ipynb
	@$(PY) -m nhl publish $(wordlist 1,2,$(BACKTEST))

# ---- Chores -------------------------------------------------------------------------------------

# Beside a run these must come first, and `plan` has then done them.
clean fetch:
	@$(if $(filter-out $(CHORES),$(GOALS)),:,$(PY) -m nhl chore $@ $(GIVEN))

help:
	@echo "$$HELP"

lab:
	@PYTHONPATH="$$PWD$${PYTHONPATH:+:$$PYTHONPATH}" $(PY) -m jupyterlab

test:
	@$(PY) -m pytest -n 2 --dist loadgroup

lint:
	@$(PY) -m ruff check .
	@$(PY) -m ruff format --check .
	@$(PY) -m mypy

bench:
	@$(PY) -m bench
