"""Held-out scores and fitting times of the estimators' defaults, beside CatBoost and scikit-learn, on one thread.

python benchmarks/tables.py nine        the tables of the MGADNN and MFEA-UDA papers, from EVOFRAME_DATA
python benchmarks/tables.py held-back   36 tables on which no default was chosen
python benchmarks/tables.py tuning      the 30 tables on which the defaults were chosen
"""

import argparse
import json
import os
import time
import warnings
from pathlib import Path

import timing  # noqa: F401

os.environ["NUMBA_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

# isort: split
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from scipy.stats import loguniform
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import evoframe as ef
from real_tables import HELD_BACK, TUNING, listed_tables, nine_tables


def encoded(model):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=one_hot)
    return make_pipeline(columns, model)


def evoframe(X, regression, seed):
    return (ef.EvoRegressor if regression else ef.EvoClassifier)(random_state=seed)


def catboost(X, regression, seed):
    """With its own handling of categories and missing numbers."""
    categories = list(X.select_dtypes(exclude="number"))
    kind = CatBoostRegressor if regression else CatBoostClassifier
    model = kind(cat_features=categories, random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False)
    return make_pipeline(FunctionTransformer(lambda rows: rows.astype(dict.fromkeys(categories, str))), model)


def forest(X, regression, seed):
    return encoded((RandomForestRegressor if regression else RandomForestClassifier)(random_state=seed))


def mlp_search(X, regression, seed):
    space = {
        "hidden_layer_sizes": [(16,), (32,), (64,), (100,), (32, 16), (64, 32)],
        "alpha": loguniform(1e-5, 1),
        "learning_rate_init": loguniform(1e-3, 3e-2),
    }
    mlp = (MLPRegressor if regression else MLPClassifier)(random_state=seed)
    search = RandomizedSearchCV(mlp, space, n_iter=12, cv=3, random_state=seed)
    return encoded(TransformedTargetRegressor(search, transformer=StandardScaler()) if regression else search)


MODELS = {"evoframe": evoframe, "catboost": catboost, "forest": forest, "mlp-search": mlp_search}


def trial(name, X, y, seed):
    """Accuracy or R² on a third of the rows, and the CPU seconds of the fit."""
    regression = y.dtype.kind == "f"
    split = train_test_split(X, y, test_size=0.34, stratify=None if regression else y, random_state=seed)
    X_train, X_test, y_train, y_test = split
    model = MODELS[name](X, regression, seed)
    start = time.process_time()
    model.fit(X_train, y_train)
    seconds = time.process_time() - start
    score = (r2_score if regression else accuracy_score)(y_test, np.ravel(model.predict(X_test)))
    return {"score": score, "seconds": seconds}


def kept_trial(folder, table, name, X, y, seed):
    """A peer's result is read from the folder if it is there. Ours is always measured."""
    if folder is None or name == "evoframe":
        return trial(name, X, y, seed)
    path = folder / f"{table.replace('/', '-')}-{name}-{seed}.json"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        path.write_text(json.dumps(trial(name, X, y, seed)))
    return json.loads(path.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", choices=["nine", "held-back", "tuning"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--splits", type=int, help="by default 5 for the nine tables, and else 2")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the peers' results")
    options = parser.parse_args()
    is_nine = options.tables == "nine"
    tables = nine_tables() if is_nine else listed_tables(TUNING if options.tables == "tuning" else HELD_BACK)

    warnings.simplefilter("ignore")
    if "evoframe" in options.models:
        ef.EvoClassifier().fit(np.arange(30.0)[:, None], np.arange(30) % 2)  # Compiles.
    records = [
        {"table": table, "model": name} | kept_trial(options.cache, table, name, X, y, seed)
        for seed in range(options.splits or (5 if is_nine else 2))
        for table, (X, y) in tables.items()
        for name in options.models
    ]
    means = pd.DataFrame(records).pivot_table(index="table", columns="model", sort=False)
    summary = {
        "mean score": means["score"].mean(),
        "mean rank": means["score"].round(6).rank(axis=1, ascending=False).mean(),
        "seconds for one fit of each table": means["seconds"].sum(),
    }
    print(means.round(3).to_string(), pd.DataFrame(summary).T.round(4).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
