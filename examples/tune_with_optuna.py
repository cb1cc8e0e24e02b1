"""Tune self-play's settings with Optuna (pip install optuna), which stops poor trials early."""

import argparse
from pathlib import Path

import optuna

import rummy_training


def objective(trial, out, steps, deals):
    margins = []

    def report(row):
        margins.append(row["margin/training-v1"])
        # Runs evaluate at slightly different steps, so trials are compared by evaluation.
        trial.report(margins[-1], step=len(margins) - 1)
        if trial.should_prune():
            raise optuna.TrialPruned

    rummy_training.train(
        out / f"trial-{trial.number}",
        report,
        matrix_rate=trial.suggest_float("matrix_rate", 1e-4, 0.05, log=True),
        entropy=trial.suggest_float("entropy", 0.01, 0.3, log=True),
        gae_lambda=trial.suggest_float("gae_lambda", 0.5, 1.0),
        steps=steps,
        games=256,
        baselines=["training-v1"],
        evaluations=4,
        evaluation_deals=deals,
        quiet=True,
    )
    return margins[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/tuning"))
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--deals", type=int, default=500)
    args = parser.parse_args()

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(n_startup_trials=4, seed=0),
        # Step 0 is the untrained network, which says nothing of the settings.
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=1),
    )
    study.optimize(lambda trial: objective(trial, args.out, args.steps, args.deals), args.trials)

    # The best trial's margin is flattered by the choice. The score's deals and opponents are new.
    best = args.out / f"trial-{study.best_trial.number}" / "latest.safetensors"
    print(f"{best.parent}: {study.best_params}")
    print(rummy_training.score(best, deals=args.deals))


if __name__ == "__main__":
    main()
