"""The mapper and the reducer of an inverted index. usage: index.py map|reduce"""

import itertools
import os
import re
import sys


def map_words() -> None:
    name = os.path.basename(os.environ["MR_INPUT_FILE"])
    for line in sys.stdin:
        for word in re.findall(r"\w+", line.lower()):
            print(word, name, sep="\t")


def list_files() -> None:
    pairs = (line.rstrip("\n").split("\t") for line in sys.stdin)
    for word, group in itertools.groupby(pairs, key=lambda pair: pair[0]):
        print(word, " ".join(sorted({name for _, name in group})), sep="\t")


{"map": map_words, "reduce": list_files}[sys.argv[1]]()
