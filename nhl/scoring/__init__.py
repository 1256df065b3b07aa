"""How good the forecasts were: the backtest, its baselines and its scores."""
