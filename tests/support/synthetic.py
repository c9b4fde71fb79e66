"""Made-up authors whose pet can be told from their words, but only after a few posts."""

import json
import random

import numpy as np

from byline.posts.batch import Post, Posts

COMMON = [f"word{n}" for n in range(60)] + ["😀", "!", "naïve", "日本"]
TELLING = {"cat": ["purr", "whiskers", "nap", "yarn"], "dog": ["bark", "fetch", "walk", "bone"]}


def pet_of(author):
    return "cat" if int(author.split("-")[1]) % 2 else "dog"


def make_posts(prefix, authors, count, seed=0, signal=0.12):
    rng = random.Random(seed)
    posts = []
    for number in range(count):
        author = f"{prefix}-{rng.randrange(authors)}"
        own, either = TELLING[pet_of(author)], TELLING["cat"] + TELLING["dog"]
        words = [
            rng.choice(own if (draw := rng.random()) < signal else either if draw < 0.3 else COMMON)
            for _ in range(rng.randint(1, 14))
        ]
        time = f"2024-01-01T00:{number // 60 % 60:02}:{number % 60:02}Z"
        posts.append({"author": author, "text": " ".join(words), "id": str(number), "time": time})
    return posts


def write_posts(path, posts):
    path.write_text("".join(json.dumps(post) + "\n" for post in posts))
    return path


def write_labels(path, posts):
    authors = sorted({post["author"] for post in posts})
    path.write_text("author,pet\n" + "".join(f"{each},{pet_of(each)}\n" for each in authors))
    return path


def batch_of(posts, first=0):
    return Posts([Post(**post) for post in posts], first + np.arange(len(posts)))


HOMES = {"north": ["snow", "sled"], "south": ["sun", "beach"], "west": ["canyon", "cactus"]}


def facts_of(author):
    number = int(author.split("-")[1])
    return {"pet": pet_of(author), "home": list(HOMES)[number % 3], "born": 1940 + number * 7 % 61}


def make_rich_posts(prefix, authors, count, seed=0):
    """Posts that also hint at a home, one of three, and at a year of birth."""
    rng, posts = random.Random(seed), make_posts(prefix, authors, count, seed)
    for post in posts:
        facts = facts_of(post["author"])
        home = facts["home"] if rng.random() < 0.4 else rng.choice(list(HOMES))
        age = "stream" if rng.uniform(1940, 2000) < facts["born"] else "vinyl"
        post["text"] += f" {rng.choice(HOMES[home])} {age}"
    return posts


def write_facts(path, posts):
    authors = sorted({post["author"] for post in posts})
    rows = (",".join(map(str, [each, *facts_of(each).values()])) for each in authors)
    path.write_text("\n".join(["author,pet,home,born", *rows, ""]))
    return path


def few_of(count, name="pet", prefix="known"):
    """The labels of the first authors, who take the classes in turn."""
    return {f"{prefix}-{n}": facts_of(f"{prefix}-{n}")[name] for n in range(count)}


def write_few(path, labels, name="pet"):
    path.write_text(f"author,{name}\n" + "".join(f"{a},{v}\n" for a, v in labels.items()))
    return path
