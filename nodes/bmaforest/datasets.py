"""Simulated loans, for trying the product without any data of one's own."""

import numpy as np
import pandas as pd
from scipy.special import expit

_JOBS = {"Other": 0.0, "ProfExe": -0.3, "Office": -0.5, "Mgr": 0.1, "Self": 0.6, "Sales": 0.8}
_JOB_SHARES = (0.42, 0.22, 0.17, 0.13, 0.04, 0.02)
_BLANK_SHARES = {
    "MORTDUE": 0.08,
    "VALUE": 0.02,
    "REASON": 0.04,
    "JOB": 0.04,
    "YOJ": 0.08,
    "DEROG": 0.11,
    "DELINQ": 0.09,
    "CLAGE": 0.05,
    "NINQ": 0.08,
    "CLNO": 0.04,
}


def simulate_loans(rows: int = 6000, seed: int = 0) -> pd.DataFrame:
    """Invented home-equity loans with HMEQ's columns, an ID and an application date.

    About a fifth go bad. Applicants under strain tend to leave DEBTINC blank, so that its
    absence predicts default, as it does in HMEQ. No row describes a real person.
    """
    random = np.random.default_rng(seed)
    strain, wealth = random.normal(size=(2, rows))
    value = np.exp(11.4 + 0.45 * wealth)
    days = np.sort(random.integers(0, 730, rows))
    loans = pd.DataFrame(
        {
            "ID": [f"{number:07d}" for number in range(1, rows + 1)],
            "APPLIED": np.datetime64("2023-01-01") + days,
            "LOAN": np.exp(9.7 + 0.2 * wealth + random.normal(0, 0.5, rows)).round(-2),
            "MORTDUE": (value * random.beta(7, 3, rows)).round(),
            "VALUE": value.round(),
            "REASON": random.choice(["DebtCon", "HomeImp"], rows, p=[0.69, 0.31]),
            "JOB": random.choice(list(_JOBS), rows, p=_JOB_SHARES),
            "YOJ": random.gamma(1.4, 6.4, rows).round(),
            "DEROG": random.poisson(np.exp(-2.1 + 1.0 * strain)).astype(float),
            "DELINQ": random.poisson(np.exp(-1.4 + 1.0 * strain)).astype(float),
            "CLAGE": random.gamma(4.5, 40 * np.exp(-0.12 * strain)).round(1),
            "NINQ": random.poisson(np.exp(0.05 + 0.4 * strain)).astype(float),
            "CLNO": random.poisson(np.exp(3.0 + 0.25 * wealth)).astype(float),
            "DEBTINC": (34 + 2 * strain + random.normal(0, 6, rows)).clip(1).round(2),
        }
    )
    withheld = random.random(rows) < expit(-1.7 + 0.9 * strain)
    log_odds = (
        -3.1
        + 0.5 * strain
        + 2.5 * withheld
        + 2.8 * (loans["DEBTINC"] > 44)
        + 0.6 * loans["DELINQ"].clip(upper=5)
        + 0.5 * loans["DEROG"].clip(upper=3)
        - 0.007 * (loans["CLAGE"] - 180)
        + 0.9 * (loans["LOAN"] < 7000)
        + loans["JOB"].map(_JOBS)
    )
    loans.insert(2, "BAD", (random.random(rows) < expit(log_odds)).astype(int))
    loans["DEBTINC"] = loans["DEBTINC"].mask(withheld)
    for name, share in _BLANK_SHARES.items():
        loans[name] = loans[name].mask(random.random(rows) < share)
    return loans


def simulate_extract(rows: int = 12_000, seed: int = 0) -> pd.DataFrame:
    """Invented personal loans of 2021 to 2024, as a warehouse held them at the end of 2024.

    There is a status and no target, and there are amounts and dates but no ratios. A default
    shows within 18 months, so the latest loans look better than they are. `total_paid` is known
    only after the loan was made. No row describes a real person.
    """
    random = np.random.default_rng(seed)
    month = np.sort(random.integers(0, 48, rows))
    issued = np.datetime64("2021-01") + month
    age = random.integers(17, 75, rows)
    file_months = np.round(12 * (age - 16) * random.beta(2, 3, rows)).astype(np.intp)
    income = np.round(random.lognormal(10.8, 0.5, rows), -2)
    amount = np.round(np.clip(income * random.lognormal(-1.6, 0.6, rows), 1000, 40_000), -2)
    installment = np.round(amount / 30, 2)
    limit = np.round(random.lognormal(9, 0.7, rows), -2)
    used, late = random.beta(1.6, 2, rows), random.poisson(0.3, rows)
    home = random.choice(["RENT", "MORTGAGE", "OWN"], rows, p=[0.45, 0.4, 0.15])
    log_odds = (
        -2.4
        + 9 * 12 * installment / income
        - 0.35 * np.log1p(file_months)
        + 1.7 * used
        + 0.55 * late
        + 0.4 * (home == "RENT")
    )
    months_open, fails_after = 48 - month, random.integers(3, 19, rows)
    has_failed = (random.random(rows) < expit(log_odds)) & (fails_after <= months_open)
    sound = np.where(months_open >= 36, "Fully Paid", "Current")
    sound = np.where((months_open < 36) & (random.random(rows) < 0.03), "Late (16-30 days)", sound)
    failed = random.choice(["Charged Off", "Default"], rows, p=[0.85, 0.15])
    months_paid = np.where(has_failed, fails_after - 3, np.minimum(months_open, 36))
    return pd.DataFrame(
        {
            "loan_id": [f"L{number:06d}" for number in range(1, rows + 1)],
            "issue_date": issued.astype("M8[s]"),
            "application_type": random.choice(["Individual", "Joint App"], rows, p=[0.93, 0.07]),
            "age": age,
            "home": home,
            "annual_income": np.where(random.random(rows) < 0.01, np.nan, income),
            "amount": amount,
            "installment": installment,
            "first_credit_line": (issued - file_months).astype("M8[s]"),
            "card_balance": np.round(limit * used),
            "card_limit": np.where(random.random(rows) < 0.03, 0, limit),
            "late_payments": late,
            "total_paid": np.round(installment * months_paid, 2),
            "status": np.where(has_failed, failed, sound),
            "as_of": np.datetime64("2025-01-01", "s"),
        }
    )
