"""Score code in the forms that Enterprise Miner's nodes write, for the columns of `simulate_loans`.

Beside each model stands the same model in pandas, from the same numbers.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

JOBS = ["MGR", "OFFICE", "OTHER", "PROFEXE", "SALES", "SELF"]
# By input: cuts or groups of levels, and the WOE of each bin. The last is for missing and unseen.
GROUPS = {
    "DEBTINC": ([33.5, 42], [0.94, 0.41, -1.35, -1.12]),
    "DELINQ": ([1, 2], [0.38, -0.62, -1.41, 0.38]),
    "CLAGE": ([100, 180, 240], [-0.52, -0.11, 0.29, 0.61, -0.2]),
    "JOB": ([["OFFICE", "PROFEXE"], ["MGR", "OTHER"], ["SALES", "SELF"]], [0.3, -0.1, -0.5, 0.7]),
}
EFFECTS = {"DEBTINC": -0.93, "DELINQ": -0.98, "CLAGE": -1.04, "JOB": -0.87}
INTERCEPT = -1.39
RULE = "*" + "-" * 60 + "*;"
TARGET = """length _WARN_ $4;
label _WARN_ = 'Warnings' ;
length I_BAD $ 12;
label I_BAD = 'Into: BAD' ;
label P_BAD1 = 'Predicted: BAD=1' ;
label P_BAD0 = 'Predicted: BAD=0' ;
"""


def node(tool, name, code):
    return f"{RULE}\n* TOOL: {tool};\n* TYPE: MODEL;\n* NODE: {name};\n{RULE}\n{code}\n"


def fixed_names():
    code = """LABEL EM_EVENTPROBABILITY = 'Probability for level 1 of BAD';
EM_EVENTPROBABILITY = P_BAD1;
EM_PROBABILITY =
max(
P_BAD1
,
P_BAD0
);
LENGTH EM_CLASSIFICATION $%dmnorlen;
EM_CLASSIFICATION = I_BAD;"""
    return node("Score Node", "Score", code)


def _chain(name, cuts, actions):
    """`actions` has one for each bin, and then one for a missing value."""
    subject, opening = name, ""
    if isinstance(cuts[0], list):
        subject, opening = "_UFORMAT", f"_UFormat = put({name},$7.);\n%dmnormip(_UFormat);\n"
        tests = ["(" + " OR ".join(f"_UFORMAT eq '{it}'" for it in own) + "\n)" for own in cuts]
    else:
        tests = [f"{name} < {cuts[0]}"]
        tests += [f"{a} <= {name} AND {name} < {b}" for a, b in pairwise(cuts)]
        tests += [f"{cuts[-1]} <= {name}"]
    arms = [f"if MISSING({subject}) then do;\n{actions[-1]}\nend;"]
    for test, action in zip(tests, actions, strict=False):
        arms.append(f"if NOT MISSING({subject}) and {test} then do;\n{action}\nend;")
    arms += [f"do;\n{actions[-1]}\nend;"] * bool(opening)
    return f"{RULE}\n* Variable: {name};\n{RULE}\n{opening}" + "\nelse ".join(arms) + "\n"


def grouping(groups=GROUPS):
    code = "length _UFormat $200;\ndrop _UFormat;\n_UFormat='';\n"
    for name, (cuts, woes) in groups.items():
        actions = [f"GRP_{name} = {at};\nWOE_{name} = {woe};" for at, woe in enumerate(woes, 1)]
        code += f'LABEL GRP_{name} =\n"Grouped: {name}";\n{_chain(name, cuts, actions)}'
    return node("Extension Class", "IGN", code)


def _found(levels, at_level):
    """A binary search on text order."""
    if len(levels) == 1:
        return f"if _dm = '{levels[0]}' then do;\n{at_level(levels[0])}\n_dm_find = 1;\nend;"
    half = (len(levels) + 1) // 2
    low, high = _found(levels[:half], at_level), _found(levels[half:], at_level)
    return f"if _dm <= '{levels[half - 1]}' then do;\n{low}\nend;\nelse do;\n{high}\nend;"


def dummies(name, levels, form):
    """Deviation coding, into NAME_0 and on."""
    names = [f"{name}_{at}" for at in range(len(levels) - 1)]

    def at_level(level):
        codes = [-1 if level == levels[-1] else int(level == it) for it in levels]
        return " ".join(f"{dummy} = {code};" for dummy, code in zip(names, codes, strict=False))

    unusable = " ".join(f"{dummy} = .;" for dummy in names) + " _DM_BAD = 1;"
    return f"""*** Generate dummy variables for {name} ;
drop {" ".join(names)} ;
if missing( {name} ) then do; {unusable} substr(_warn_,1,1) = 'M'; end;
else do;
   length _dm $ 12; drop _dm ;
   _dm = put( {name} , {form} );
   %DMNORMIP( _dm )
   _dm_find = 0; drop _dm_find;
{_found(sorted(levels), at_level)}
   if not _dm_find then do; {unusable} substr(_warn_,2,1) = 'U'; end;
end;
"""


def deviations(cells, levels):
    """NaN for a missing or unseen level."""
    codes = pd.Index(levels).get_indexer(cells)
    table = np.vstack([np.eye(len(levels) - 1), -np.ones(len(levels) - 1)])
    return np.where(codes[:, np.newaxis] < 0, np.nan, table[codes])


def regression(name, effects, intercept, opening=""):
    checks = "".join(
        f"if missing( {it} ) then do;\n substr(_warn_,1,1) = 'M';\n _DM_BAD = 1;\nend;\n"
        for it in effects
    )
    terms = "".join(
        f"*** Effect: {it} ;\n_TEMP = {it} ;\n_LP0 = _LP0 + ( {effect} * _TEMP);\n"
        for it, effect in effects.items()
    )
    return f"""*** begin scoring code for regression;
{TARGET}
array {name}DRF [2] $12 _temporary_ ('1' '0' );
ARRAY {name}DRU[2] _TEMPORARY_ (1 0);
drop _DM_BAD;
_DM_BAD=0;
{opening}{checks}
*** If missing inputs, use averages;
if _DM_BAD > 0 then do;
   _P0 = 0.2;
   _P1 = 0.8;
   goto {name}DR1;
end;
drop _TEMP _LP0;
_LP0 = 0;
{terms}
_TEMP = {intercept} + _LP0;
if (_TEMP < 0) then do;
   _TEMP = exp(_TEMP);
   _P0 = _TEMP / (1 + _TEMP);
end;
else _P0 = 1 / (1 + exp(-_TEMP));
_P1 = 1.0 - _P0;
{name}DR1:
*** Posterior Probabilities and Predicted Level;
P_BAD1 = _P0;
_MAXP = _P0;
_IY = 1;
P_BAD0 = _P1;
if (_P1 > _MAXP + 1E-8) then do;
   _MAXP = _P1;
   _IY = 2;
end;
I_BAD = {name}DRF[_IY];
U_BAD = {name}DRU[_IY];
"""


def _points(woe, effect):
    return round(40 - 28.85 * effect * woe)


def scorecard(groups=GROUPS, effects=EFFECTS, name="Scorecard"):
    code = regression(name, {f"WOE_{it}": effect for it, effect in effects.items()}, INTERCEPT)
    code += "SCORECARD_POINTS = 0;\n"
    for it, (cuts, woes) in groups.items():
        earned = [_points(woe, effects[it]) for woe in woes]
        actions = [f"SCORECARD_POINTS = SCORECARD_POINTS + {n};\nSCR_{it} = {n};" for n in earned]
        code += _chain(it, cuts, actions)
    code += "if SCORECARD_POINTS < 150 then SCORECARD_BIN = 1;\nelse SCORECARD_BIN = 2;"
    return node("Scorecard", name, code)


def bins_of(loans, name, cuts):
    """Closed on the left. -1 is for missing and unseen."""
    if isinstance(cuts[0], list):
        places = {level: at for at, levels in enumerate(cuts) for level in levels}
        return loans[name].str.upper().map(places).fillna(-1).to_numpy(int)
    return np.where(loans[name].isna(), -1, np.searchsorted(cuts, loans[name], side="right"))


def scorecard_scores(loans, groups=GROUPS, effects=EFFECTS):
    points, log_odds = 0, INTERCEPT
    for name, (cuts, woes) in groups.items():
        bins = bins_of(loans, name, cuts)
        points = points + np.array([_points(woe, effects[name]) for woe in woes])[bins]
        log_odds = log_odds + effects[name] * np.array(woes)[bins]
    return pd.DataFrame({"SCORECARD_POINTS": points, "P_BAD1": expit(log_odds)}, loans.index)


def score_sas():
    return grouping() + scorecard() + fixed_names()


def preparation():
    """Replacement, Impute and Transform, and a SAS Code node with a line that feeds nothing."""
    replaced = """Length REP_JOB $7;
REP_JOB= JOB;
length _UFormat200 $200;
_UFORMAT200 = strip(JOB);
if _UFORMAT200 = "Self" then
REP_JOB="Sales";
REP_LOAN = LOAN ;
if LOAN eq . then REP_LOAN = . ;
else if LOAN > 40000 then REP_LOAN = 40000 ;"""
    imputed = """length IMP_JOB $7;
IMP_JOB = REP_JOB;
if REP_JOB = '' then IMP_JOB = 'Other';
IMP_DEBTINC = DEBTINC;
if missing(DEBTINC) then IMP_DEBTINC = 33.9;
if missing(DEBTINC) then M_DEBTINC = 1;
else M_DEBTINC= 0;"""
    transformed = """if REP_LOAN eq . then LOG_LOAN = .;
else do;
if REP_LOAN + 1 > 0 then LOG_LOAN = log(REP_LOAN + 1);
else LOG_LOAN = .;
end;
INDELINQ =DELINQ > 0 ;
file_age = year(today()) - year(APPLIED); /* don't use */"""
    parts = {"Repl": replaced, "Impt": imputed, "Trans": transformed}
    return "".join(node(name, name, code) for name, code in parts.items())


NUMBERS = ["IMP_DEBTINC", "M_DEBTINC", "LOG_LOAN", "INDELINQ", "CLAGE"]
CENTRES, SCALES = np.array([34, 0.2, 9.7, 0.2, 180]), np.array([8, 0.4, 0.6, 0.4, 85])


def prepared(loans):
    """The columns of NUMBERS, and then the dummies of IMP_JOB."""
    job = loans["JOB"].replace("Self", "Sales").fillna("Other").str.upper()
    numbers = [
        *(loans["DEBTINC"].fillna(33.9), loans["DEBTINC"].isna()),
        *(np.log(loans["LOAN"].clip(upper=40000) + 1), loans["DELINQ"] > 0, loans["CLAGE"]),
    ]
    return np.column_stack([*numbers, deviations(job, JOBS[:-1])]).astype(float)


COLUMNS = [*NUMBERS, *(f"IMP_JOB_{at}" for at in range(len(JOBS) - 2))]
SLOPES = np.array([0.06, 2.1, -0.3, 1.2, -0.005, 0.1, -0.4, 0.05, -0.2])


def logistic():
    opening = dummies("IMP_JOB", JOBS[:-1], "$7.")
    return node(
        "Regression",
        "Reg",
        regression("REG", dict(zip(COLUMNS, SLOPES, strict=True)), -0.6, opening),
    )


def logistic_scores(loans):
    return np.nan_to_num(expit(-0.6 + prepared(loans) @ SLOPES), nan=0.2)


def _layers(hidden):
    random = np.random.default_rng(0)
    return random.normal(0, 0.5, (len(COLUMNS) + 1, hidden)), random.normal(0, 0.7, hidden)


def network(hidden=3):
    inward, outward = _layers(hidden)
    units = [f"H1{at + 1}" for at in range(hidden)]
    inputs = [*(f"S_{it}" for it in NUMBERS), *COLUMNS[len(NUMBERS) :]]
    standard = "\n".join(
        f"S_{name} = {-centre / scale} + {1 / scale} * {name} ;"
        for name, centre, scale in zip(NUMBERS, CENTRES, SCALES, strict=True)
    )

    def weighted(weights, names):
        return "\n + ".join(f"{it} * {name}" for it, name in zip(weights, names, strict=False))

    layer = "\n".join(
        f"{unit} = {weighted(own, inputs)} ;\n{unit} = {own[-1]} + {unit} ;\n"
        f"{unit} = TANH({unit} );"
        for unit, own in zip(units, inward.T, strict=True)
    )
    code = f"""DROP _DM_BAD _EPS _MAX_ _SUM_;
 _DM_BAD = 0;
 _EPS = 1E-10;
{TARGET}{dummies("IMP_JOB", JOBS[:-1], "$7.")}
IF NMISS(
 {" , ".join(NUMBERS)} ) THEN DO;
 SUBSTR(_WARN_, 1, 1) = 'M';
 _DM_BAD = 1;
END;
IF _DM_BAD EQ 0 THEN DO;
{standard}
END;
ELSE DO;
{" ".join(f"IF MISSING( {it} ) THEN S_{it} = . ; ELSE S_{it} = 0 ;" for it in NUMBERS)}
END;
IF _DM_BAD EQ 0 THEN DO;
{layer}
END;
ELSE DO; {" ".join(f"{unit} = .;" for unit in units)} END;
IF _DM_BAD EQ 0 THEN DO;
 P_BAD1 = {weighted(outward, units)} ;
 P_BAD1 = -1.5 + P_BAD1 ;
 P_BAD0 = 0;
 _MAX_ = MAX (P_BAD1 , P_BAD0 );
 _SUM_ = 0.;
 P_BAD1 = EXP(P_BAD1 - _MAX_);
 _SUM_ = _SUM_ + P_BAD1 ;
 P_BAD0 = EXP(P_BAD0 - _MAX_);
 _SUM_ = _SUM_ + P_BAD0 ;
 P_BAD1 = P_BAD1 / _SUM_;
 P_BAD0 = P_BAD0 / _SUM_;
END;
ELSE DO; P_BAD1 = .; P_BAD0 = .; END;
IF _DM_BAD EQ 1 THEN DO; P_BAD1 = 0.2; P_BAD0 = 0.8; END;
I_BAD = "1           " ;
IF( P_BAD1 LT P_BAD0 ) THEN I_BAD = "0           " ;
drop S_:;"""
    return node("Neural", "Neural", code)


def network_scores(loans, hidden=3):
    (inward, outward), x = _layers(hidden), prepared(loans)
    x[:, : len(NUMBERS)] = (x[:, : len(NUMBERS)] - CENTRES) / SCALES
    return np.nan_to_num(expit(np.tanh(x @ inward[:-1] + inward[-1]) @ outward - 1.5), nan=0.2)


def tree():
    def leaf(number, rate):
        return f"DO;\n _NODE_ = {number};\n P_BAD1 = {rate};\n P_BAD0 = {1 - rate};\n END;"

    code = f"""******  DECISION TREE SCORING CODE  ******;
{TARGET}LENGTH _ARBFMT_7 $ 7; DROP _ARBFMT_7;
_ARBFMT_7 = ' '; /* Initialize to avoid warning. */
IF NOT MISSING(DEBTINC ) AND
 DEBTINC < 44.5 THEN DO;
 _ARBFMT_7 = PUT( JOB , $7.);
 %DMNORMIP( _ARBFMT_7);
 IF _ARBFMT_7 IN ('SALES' ,'SELF' ) THEN {leaf(4, 0.125)}
 ELSE {leaf(5, 0.0625)}
 END;
ELSE IF NOT MISSING(DELINQ ) AND
 0.5 <= DELINQ THEN {leaf(6, 0.875)}
ELSE {leaf(7, 0.5)}"""
    return node("Decision Tree", "Tree", code)


def tree_scores(loans):
    low = np.where(loans["JOB"].isin(["Sales", "Self"]), 0.125, 0.0625)
    return np.where(loans["DEBTINC"] < 44.5, low, np.where(loans["DELINQ"] >= 0.5, 0.875, 0.5))


def boosting():
    """Each leaf is reached by its own path, with a surrogate for a missing value."""

    def leaf(test, value):
        return f"""IF _ARB_BADF_ EQ 0 THEN DO;
 _BRANCH_ = -1;
 IF NOT MISSING(CLAGE ) AND {test} THEN DO; _BRANCH_ = 1; END;
 IF _BRANCH_ LT 0 THEN DO;
   _ARBFMT_12 = PUT( DEROG , BEST12.);
   %DMNORMIP( _ARBFMT_12);
   IF MISSING( CLAGE ) AND _ARBFMT_12 {"NOTIN" if value > 0 else "IN"} ('0', '.') THEN _BRANCH_ = 1;
 END;
 IF _BRANCH_ GT 0 THEN DO;
   _ARB_F_ + {value};
 END;
END;
"""

    code = f"""{TARGET}LENGTH _ARBFMT_12 $ 12; DROP _ARBFMT_12 _ARB_F_ _ARB_BADF_ _BRANCH_;
_ARB_F_ = -0.7; _ARB_BADF_ = 0;
{leaf("CLAGE < 150", 0.2)}{leaf("150 <= CLAGE", -0.15)}
_ARB_F_ = 2.0 * _ARB_F_;
IF _ARB_BADF_ NE 0 THEN P_BAD1 = 0.2;
ELSE IF _ARB_F_ > 45.0 THEN P_BAD1 = 1.0;
ELSE P_BAD1 = 1.0/(1.0 + EXP( - _ARB_F_));
P_BAD0 = 1.0 - P_BAD1 ;"""
    return node("Extension Class", "Boost", code)


def boosting_scores(loans):
    is_left = np.where(loans["CLAGE"].isna(), loans["DEROG"] > 0, loans["CLAGE"] < 150)
    return expit(2 * (-0.7 + np.where(is_left, 0.2, -0.15)))


def ensemble(*members):
    code = "".join(
        f"{member}drop M{at}_P_BAD1;\nM{at}_P_BAD1 = P_BAD1;\nM{at}_P_BAD0 = P_BAD0;\n"
        f"length M{at}_WARN_ $4;\nM{at}_WARN_ = _WARN_;\n"
        for at, member in enumerate(members)
    )
    for level in (1, 0):
        total = " +\n".join(f"M{at}_P_BAD{level}" for at in range(len(members)))
        code += f"P_BAD{level} = (\n{total}\n)/{len(members)};\n"
    warning = "if index(M0_WARN_, 'M') and ^index(_WARN_, 'M') then substr(_WARN_, 1, 1) ='M';"
    return node("Ensemble", "Ensmbl", code + warning)


def prior(rate, sampled=0.2):
    return f"""*** Update Posterior Probabilities;
P_BAD1 = P_BAD1 * {rate} / {sampled};
P_BAD0 = P_BAD0 * {1 - rate} / {1 - sampled};
drop _sum; _sum = P_BAD1 + P_BAD0 ;
if _sum > 4.135903E-25 then do;
   P_BAD1 = P_BAD1 / _sum;
   P_BAD0 = P_BAD0 / _sum;
end;
"""
