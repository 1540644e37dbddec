"""SyGuS files. Answers are checked by z3, on the file's own text."""

import random
import re

import pytest
import z3

import solverlang as sl
from solverlang.synthesis import sygus

FILES = {
    "grammar": """(set-logic LIA)
(synth-fun f ((x Int) (y Int)) Int ((S Int) (B Bool))
  ((S Int ((Variable Int) 0 1 (+ S S) (- S S) (ite B S S))) (B Bool ((<= S S) (not B)))))
(declare-var x Int) (declare-var y Int)
(constraint (= (f x y) (let ((d (- x y))) (ite (< d 3) (+ y 2) d))))
(check-synth)""",
    "version 1": """(set-logic BV) ; a comment
(define-fun one () (BitVec 8) #x01)
(synth-fun f ((x (BitVec 8))) (BitVec 8)
  ((Other (BitVec 8) (x (Constant (BitVec 8)))) (Start (BitVec 8) ((bvxor Other Other) (bvadd Start one)))))
(declare-var x (BitVec 8))
(constraint (let ((k (BitVec 8) #x5b)) (= (f x) (bvadd (bvxor x k) one))))
(check-synth)""",
    "two functions": """(synth-fun f ((x Int)) Int) (synth-fun |g h| ((x Int)) Int) (synth-fun c () Int)
(declare-var x Int)
(constraint (= (+ (f x) (|g h| x)) (+ x x c)))
(constraint (and (> (f x) x) (> c 2)))
(check-synth)""",
    "strings": """(set-logic SLIA)
(synth-fun f ((s String)) String ((T String) (I Int))
  ((T String (s " " \"\"\"\" (str.++ T T) (str.substr T I I))) (I Int (0 1 (str.indexof T T I)))))
(constraint (= (f "ab cd") \"\"\"ab\"\"\")) (constraint (= (f "x\\u{e9}z y") \"\"\"x\\u{e9}z\"\"\"))
(check-synth)""",
    "let and zero": """(synth-fun f ((x Int)) Int ((Start Int (x z 1 (div Start 0) (+ Start Start) (let ((z Int Start)) Start)))))
(declare-var x Int) (constraint (= (f x) (+ (* 2 x) 1)))
(check-synth)""",
    "widths": """(synth-fun f ((x (_ BitVec 16))) (_ BitVec 8))
(declare-var x (_ BitVec 16)) (constraint (= (f x) (bvadd ((_ extract 15 8) x) #x37)))
(check-synth)""",
    "no grammar": """(synth-fun f ((x (_ BitVec 4)) (p Bool)) (_ BitVec 4))
(declare-var x (_ BitVec 4)) (declare-var p Bool) (assume (bvult x #x8))
(constraint (= (bvadd (f x p) (f x p)) (ite p (bvmul x #x2) #x0)))
(check-synth)""",
}
INVARIANT = """(set-logic LIA)
(synth-inv inv ((i Int) (s Int)))
(declare-primed-var i Int) (declare-primed-var s Int)
(define-fun pre ((i Int) (s Int)) Bool (and (= i 0) (= s 0)))
(define-fun step ((i Int) (s Int) (i! Int) (s! Int)) Bool (and (= i! (+ i 1)) (= s! (+ s 2))))
(define-fun post ((i Int) (s Int)) Bool (=> (= i 50) (= s 100)))
(inv-constraint inv pre step post)
(check-synth)"""


def commands(text):
    depth, start = 0, 0
    for token in re.finditer(r'"[^"]*"|;.*|[()]', text):
        start = token.start() if depth == 0 else start
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0 and token[0] == ")":
            yield text[start : token.end()]


def holds(text, answer):
    listed = list(commands(text.replace("(k (BitVec 8) ", "(k ").replace("(BitVec", "(_ BitVec")))
    script = [
        c.replace("declare-var", "declare-const").replace("(assume", "(assert")
        for c in listed
        if re.match(r"\((define-fun|declare-var|assume)", c)
    ]
    goals = [c.removeprefix("(constraint")[:-1] for c in listed if c.startswith("(constraint")]
    solver = z3.Solver()
    solver.from_string(
        "\n".join([*script, answer[1:-1], f"(assert (not (and true {' '.join(goals)})))"])
    )
    return solver.check() == z3.unsat


@pytest.mark.parametrize("name", FILES)
def test_answers_hold(name):
    answer = sygus.solve(FILES[name], timeout=30)
    assert (
        answer.status == "found"
        and answer.text.startswith("(\n(define-fun f (")
        and holds(FILES[name], answer.text)
    )


def test_an_invariant():
    obligations = """(declare-var a Int) (declare-var b Int) (declare-var c Int) (declare-var d Int)
(constraint (=> (pre a b) (inv a b))) (constraint (=> (and (inv a b) (step a b c d)) (inv c d)))
(constraint (=> (inv a b) (post a b)))"""
    assert holds(INVARIANT + obligations, sygus.solve(INVARIANT).text)
    assert (
        sygus.solve(INVARIANT.replace("(= s 100)", "(= s 101)").replace("50", "5")).text
        == "infeasible"
    )


def test_infeasible_needs_a_proof():
    finite = (
        "(synth-fun f ((x Int)) Int ((S Int)) ((S Int (x 1 @))))(declare-var x Int)(constraint (= "
        "(f x) (* 2 x)))(check-synth)"
    )
    assert sygus.solve(finite.replace("@", "(+ x 1)")).text == "infeasible"
    assert sygus.solve(finite.replace("@", "(+ S 1)"), timeout=0.5).text == "fail"


def test_division_by_zero_is_not_relied_on():
    text = (
        "(synth-fun f ((x Int)) Int ((S Int)) ((S Int (x (div S S) (- S S) (+ S S)))))(declare-var "
        "x Int)(constraint (= (f x) (ite (= x 0) 0 1)))(check-synth)"
    )
    assert sygus.solve(text, timeout=1).status != "found"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(check-synth)", "(check-synth", "line 6: '\\(' is never closed"),
        ("(< d 3)", "(< d true)", r"line 5: < cannot be applied to \(Int Bool\)"),
        ("(< d 3)", "(forall ((z Int)) true)", "line 5: forall is not supported"),
        ("(not B)", "(nope B)", "line 3: nope is not defined"),
        (
            "(declare-var y Int)",
            "(declare-datatype D ((d)))",
            "line 4: the command declare-datatype is not supported",
        ),
        (
            "y Int)\n",
            "y (Array Int Int))\n",
            r"line 4: the sort \(Array Int Int\) is not supported",
        ),
        ("(check-synth)", "", "line 5: the file ends without a check-synth"),
    ],
)
def test_faults_name_their_line(old, new, message):
    with pytest.raises(sl.InputError, match=message):
        sygus.solve(FILES["grammar"].replace(old, new))


def test_a_damaged_file_is_read_or_refused():
    from solverlang.synthesis.sygus.reading import File

    generator, refused = random.Random(0), 0
    sources = [
        re.findall(r'"[^"]*"|[()]|\n|[^\s()]+', text) for text in (*FILES.values(), INVARIANT)
    ]
    for _ in range(4000):
        tokens = list(generator.choice(sources))
        for _ in range(generator.randint(1, 3)):
            place = generator.randrange(len(tokens))
            tokens[place : place + generator.randint(0, 2)] = generator.choice(
                [
                    [],
                    ["(", ")"],
                    [generator.choice(generator.choice(sources))],
                    ["(", tokens[place], ")"],
                ]
            )
        try:
            File(" ".join(tokens))
        except sl.InputError as error:
            assert re.match(r"line \d+: ", str(error))
            refused += 1
    assert 2000 < refused < 4000
