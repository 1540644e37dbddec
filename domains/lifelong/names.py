"""What the command's help says, apart from all that imports torch."""

SEQUENCES = {
    "CS1": "recognise two digits, then count each",
    "CS2": "recognise and count a digit, then count and recognise another",
    "CS3": "as CS2, with Fashion-MNIST (the stand-in for NORB) as the second",
    "SS": "classify digits, then sum them",
    "GS1": "the cost of a sign, then shortest paths on grids of signs",
    "GS2": "the cost of a digit, paths on digits, then paths on signs",
    "LS": "nine tasks on digits and Fashion-MNIST (the stand-in for NORB)",
}
